// Source code and templates, which name secrets all the time and seldom hold one.

import { wordsOf } from "../words.ts";
import { isSpoken, looksRandom } from "./guesses.ts";

const LONGEST = 200;

/** These can be nothing but a pointer to a secret. A variable with a default is not among them, since it holds one. */
const POINTER = new RegExp(
  `^(?:${[
    /\$\{[\w.]+\}|\$?\{\{[^"']*\}\}|<%.*%>|#\{[^"]*\}/,
    /\{[a-zA-Z_.]{0,40}(?:token|key|secret|password)\}|<[a-zA-Z_ -]{0,40}(?:token|key|secret|password)>/,
    /arn:aws[\w-]*:[\w-]+:[\w-]*:\d*:\S+|projects\/[\w-]+\/(?:locations\/[\w-]+\/)?secrets\/[\w/-]+/,
    /op:\/\/[\w /-]+|https:\/\/[\w-]+\.vault\.azure\.net\/secrets\/[\w/-]+/,
  ]
    .map(({ source }) => source)
    .join("|")})$`,
  "i",
);
const REFERENCE =
  /^(?:\$\{.*\}|\$\(.*\)|\$[A-Z][A-Z_]+\d?|\{\{.*\}\}|\{[a-zA-Z_.]+\}|<[a-zA-Z_ -]+>|\[\w+\]|%\w+%|%(?:\(\w+\))?[sv]|\.{3}|(?:YOUR|your)[_-][A-Za-z_-]+)$/;
/** A parameter of SQL, or a variable of a script. */
const PARAMETER = /^(?:\$\d{1,2}|[$:@](?:[a-z]{1,20}_){0,3}(?:password|passwd|pass|pwd|secret|token|(?:api)?key))$/i;

const SIMPLE_TYPE =
  "(?:str|string|text|(?:tiny|medium|long|ci)text|n?(?:var)?char2?|character(?: varying)?|(?:var)?binary|bytea|bytes?|blob|bool|boolean|int|integer|number|uuid|Secret(?:Str|String|Bytes)|SecureString)";
/** A type of a programming language, of GraphQL or of SQL: `&str`, `Option<String>`, `String!` or `VARCHAR(255)`. */
export const TYPE = String.raw`(?:(?:Option|Optional|Nullable|Maybe|Secret|Vec|List|Array|Box|Arc|Cow|Mapped|Final|Output|Input|Promise)[<[]){0,3}(?:&(?:'[a-z]{1,10} )?|\*|\[\]|std::)?(?:${SIMPLE_TYPE}|u8)(?:\((?:\d{1,5}|max)\)|\[\])?[>\]]{0,3}[!?]?`;
const WHOLE_TYPE = new RegExp(`^${TYPE}$`, "i");

/** A call, a lookup or a member, as in `input()`, `os.environ["X"]` and `self.password`. */
const EXPRESSION =
  /^(?:(?:await|new)$|[a-zA-Z_][a-zA-Z_.]{2,60}[([](?:[)\]]|["'a-zA-Z_.]{0,60}[)\]]?$)|(?:self|this|process|os|env|config|conf|settings|var|local|req|request|args|options|opts|params|props|data|form|body|user|secrets)\.[a-zA-Z_.]+$)/;
const CALL = /^([a-zA-Z_][\w.:]{2,60})[([<]([\w.,:=()[\]<>"'-]*)$/;
/** One word of a name in a program, which a run of random letters seldom divides into. */
const PIECE = /[A-Z]?[a-z]+|[A-Z]+(?![a-z])/g;
/** What no password has after a bracket: a named argument, another call, or an index. */
const ARGUMENTS = /^[a-zA-Z_.]{3,40}(?:=|[([])|^(?:\d|:-?\d{1,3}|\d{1,3}:)\]/;

/** What stands before a variable that a program declares or assigns. */
const DECLARES = /(?:\b(?:const|let|var|val|final|mut|[Ss]tring|bytes) |->|[\s(]@|^@)$/;
const MEMBER = /^(?:self|this|cls)\./;
const VARIABLE = /^[A-Za-z_$][A-Za-z_.]{0,60}$/;

export function isPointer(text: string): boolean {
  return text.length < 2 * LONGEST && POINTER.test(text);
}

/** Whether text stands for a secret that is kept elsewhere, as `${DB_PASSWORD}` and `<your key>` do. */
export function isReference(text: string): boolean {
  return isPointer(text) || (text.length < LONGEST && (REFERENCE.test(text) || PARAMETER.test(text)));
}

export function isType(text: string): boolean {
  return text.length < LONGEST && WHOLE_TYPE.test(text);
}

/** Whether a word without quotes is a type or an expression. */
export function isCode(word: string): boolean {
  if (word.length >= LONGEST) return false;
  // A word is read up to a closing `>`, and so lacks the end of `Option<String>`, which `TYPE` does not insist on.
  if (EXPRESSION.test(word) || isType(word)) return true;
  // A generated password may hold a bracket too, but what comes before it does not read as words.
  const [, callee = "", rest = ""] = CALL.exec(word) ?? [];
  if (!isIdentifier(callee)) return false;
  return (
    /[a-z]\.[A-Za-z]/.test(callee) ||
    ARGUMENTS.test(rest) ||
    (/[a-z](?:_|[A-Z])/.test(callee) && (/^["']/.test(rest) || !/\d/.test(word)))
  );
}

/** Whether text reads as a name in a program, such as `KeyObject` or `models.CharField`, perhaps with what it is applied to. */
export function isIdentifier(text: string): boolean {
  const name = text.length < LONGEST ? /^[$_]*([A-Za-z][A-Za-z_.:]*)(?:[<([].*)?$/.exec(text)?.[1] : undefined;
  const pieces = name?.match(PIECE) ?? [];
  return pieces.length > 0 && isSpoken(pieces);
}

/** A name and its value without quotes, with the text on either side. */
interface Statement {
  before: string;
  name: string;
  between: string;
  value: string;
  after: string;
}

/** Whether a statement of a program gives a secret's name to a variable, or a number to a field of a message. */
export function passesVariable({ before, name, between, value, after }: Statement): boolean {
  const isDeclared = /^ :?= $/.test(between) && DECLARES.test(before);
  if (isDeclared && /^\d{1,3}$/.test(value)) return /^(?:;| \[)/.test(after);
  if (!VARIABLE.test(value)) return false;
  if (isDeclared || MEMBER.test(name)) return !looksRandom(value);
  // `password: password` is as often a weak password, so the brackets and commas of a call have to be there too.
  const isArgument = /^(?:[,)]| \})/.test(after) && /[({,]\s*$/.test(before);
  const isSameName = wordsOf(value).at(-1) === wordsOf(name).at(-1);
  return isSameName && (isArgument || (between === " = " && (after.startsWith(";") || value.includes("."))));
}
