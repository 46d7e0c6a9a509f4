import {
  type Field,
  isEnvelope,
  leavesOf,
  nameInId,
  type Outline,
  type Outlined,
} from "../../../lib/outline/outline.ts";
import type { Treatment } from "../../../lib/redaction/names.ts";
import {
  type Handling,
  handlingAt,
  intoElement,
  intoProperty,
  type Position,
  stronger,
} from "../../../lib/redaction/positions.ts";
import { chosenFields, type Extent } from "./extent.ts";
import { noteOn } from "./note.ts";
import { type Declared, SharedTypes } from "./shared.ts";
import { comment, literal, propertyName } from "./syntax.ts";

/** What is to be written, and what the operator does to it before a script sees it. */
export interface Subject extends Outlined {
  positions: readonly Position[];
  treatment?(name: string): Treatment | null;
  /** Words that the reader has seen already. A description that has no others is left out. */
  context?: string;
}

/** Where the writer is in the value. */
interface Place {
  name: string;
  /** How many objects are around it, not counting an envelope. */
  depth: number;
  positions: readonly Position[];
  isMasked?: boolean;
}

/** Schemas that share their parts can unfold into millions of fields, so every object after these is left closed. */
const MOST_FIELDS = 600;
/** What becomes of text under a secret's name. The last two mask it only if it looks like a secret. */
const SECRECY: Partial<Record<Handling, string>> = {
  mask_secret: "masked",
  mask_text: "masked",
  mask_unusual: "may be masked",
  mask_random: "may be masked",
};
const CUT = `{ ${comment("cut")} }`;

/** Writes one outline as a TypeScript type, to the given extent. `taken` are the names that it must not declare. */
export function writeType(subject: Subject, extent: Extent, taken: string[]): Declared {
  const writer = new Writer(subject, extent);
  return writer.shared.declare(writer.type(subject.root, { name: "", depth: 0, positions: subject.positions }), taken);
}

class Writer {
  readonly shared = new SharedTypes();
  readonly #subject: Subject;
  readonly #extent: Extent;
  /** The objects now being written, each with the rules that apply inside it, and its marker. */
  readonly #open = new Map<string, string>();
  #room = MOST_FIELDS;

  constructor(subject: Subject, extent: Extent) {
    this.#subject = subject;
    this.#extent = extent;
  }

  type(outline: Outline, place: Place): string {
    return this.#alternatives(outline, place).join("|");
  }

  #alternatives(outline: Outline, place: Place): string[] {
    // A mask is text, whatever number or choice it covers.
    if (typeof outline === "string") return [place.isMasked && outline === "number" ? "string" : outline];
    if ("anyOf" in outline) return [...new Set(outline.anyOf.flatMap((each) => this.#alternatives(each, place)))];
    if ("object" in outline) return [this.#object(outline.object, place)];
    if ("map" in outline) {
      // The keys are not known, so only a rule for any key is sure to apply.
      const inside = this.#inside(place, "*");
      return [inside ? `{ [key: string]: ${this.type(outline.map, { ...inside, name: place.name })} }` : "{}"];
    }
    if ("list" in outline) {
      const element = this.#alternatives(outline.list, { ...place, positions: intoElement(place.positions, -1) });
      return [element.length > 1 ? `(${element.join("|")})[]` : `${element[0]}[]`];
    }
    const { values, more = 0 } = outline;
    if (place.isMasked && typeof values[0] !== "boolean") return ["string"];
    const shown = values.slice(0, this.#extent.values);
    const left = values.length - shown.length + more;
    return [...shown.map(literal), ...(left > 0 ? [`${typeof values[0]} ${comment(`${left} more values`)}`] : [])];
  }

  #object(id: string, place: Place): string {
    // An object within itself is the same type only where the same rules apply to it.
    const key = JSON.stringify([id, place.positions, place.isMasked]);
    const around = this.#open.get(key);
    if (around) return around;
    const declared = this.#subject.fieldsOf(id);
    if (!declared) return CUT;
    const isWrapper = this.#open.size === 0 && isEnvelope(declared);
    const present = declared.filter(([name]) => this.#inside(place, name));
    const fields = this.#room > 0 ? chosenFields(present, place.depth, this.#extent) : [];
    this.#room -= fields.length;
    const left = present.length - fields.length;
    if (fields.length === 0) return left > 0 ? CUT : "{}";
    return this.shared.add(nameInId(id) || place.name, (marker) => {
      this.#open.set(key, marker);
      const members = fields.map((field) => this.#member(field, { ...place, depth: place.depth + Number(!isWrapper) }));
      this.#open.delete(key);
      return `{ ${[...members, ...(left > 0 ? [comment(`${left} more`)] : [])].join("; ")} }`;
    });
  }

  #member(field: Field, place: Place): string {
    const [name, outline, isRequired] = field;
    const inside = this.#inside(place, name) as Place;
    // Under a secret's name, a long number is masked and a short one is not.
    const handling = this.#handling(inside.positions, name);
    const mayBeMasked = outline === "number" && handling === "mask_secret" && !inside.isMasked;
    const type = mayBeMasked ? "number|string" : this.type(outline, inside);
    const secrecy = handling && leavesOf(outline).includes("string") ? SECRECY[handling] : undefined;
    const note = inside.isMasked
      ? !place.isMasked && "masked"
      : (secrecy ?? noteOn(field, this.#extent, this.#subject.context));
    return `${propertyName(name)}${isRequired ? "" : "?"}: ${type}${note ? ` ${comment(note)}` : ""}`;
  }

  /** The place of a field, or nothing if the field is removed. */
  #inside(place: Place, name: string): Place | undefined {
    const positions = intoProperty(place.positions, name);
    const handling = this.#handling(positions, name);
    if (handling === "remove") return undefined;
    const isMasked = place.isMasked || handling === "mask" || handling === "personal";
    return { name, depth: place.depth, positions, isMasked: isMasked || undefined };
  }

  #handling(positions: readonly Position[], name: string): Handling | undefined {
    return stronger(handlingAt(positions), this.#subject.treatment?.(name));
  }
}
