import { messageOf } from "../../compile/user-error.ts";
import { printFindings } from "../findings.ts";
import { compileSource, lockPathOf, type Project, type Source } from "../source.ts";
import { rulesNotice } from "./access.ts";
import { watch } from "./watch.ts";

/** Compiles the source again whenever a file of the `first` project or a later one changes, and has it served. */
export function reloadOnChange(source: Source, first: Project, serve: (project: Project) => Promise<unknown>): void {
  let { strategy } = first.config;
  watch([...first.files, lockPathOf(source)], async () => {
    let changed: Project | undefined;
    try {
      changed = await compileSource(source);
      printFindings(changed.report);
      await serve(changed);
      if (changed.isImported && changed.config.strategy !== strategy) console.error(rulesNotice(changed));
      strategy = changed.config.strategy;
      console.log("Reloaded.");
      return changed.files;
    } catch (error) {
      const kept = changed ? "" : "\nThe last good rules and settings still apply.";
      console.error(`Not reloaded: ${messageOf(error)}${kept}`);
      return [];
    }
  });
}
