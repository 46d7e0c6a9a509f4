/** English as it is spoken about software. Nothing here belongs to one API. */

export type Action = "list" | "get" | "create" | "update" | "delete" | "other";
/**
 * What a query can ask for. APIs stop or cancel a thing by deleting it, by updating it or with a call of its own. To
 * `unset` is to remove what no tool deletes, such as a field's value.
 */
export type Wish = Action | "stop" | "unset";

const words = (text: string): string[] => text.trim().split(/\s+/);
const groups = (text: string): string[][] =>
  text
    .trim()
    .split(/\s*[;\n]\s*/)
    .map(words);

export const STOP_WORDS = new Set(
  words(`a an the of to in on at by for from with without into onto about as and or but if so is are was were be been am
    do does did has have had can could should would will want need please it its this that these those there their them
    they i me my mine we us our you your what which who whom whose when where why how all any some every each one
    something somewhere up out off again back now just only also via per s t specific specified given existing single
    json endpoint tool using`),
);

/** Ways to write one word, the first being the one indexed. */
export const SPELLINGS = groups(`
  repo repository; org organization; webhook hook; config configuration cfg conf; env environment; app application
  admin administrator; auth authentication; info information; doc documentation; message msg; database db
  directory dir; image img; stats statistics stat; variable var; parameter param; ref reference; spec specification
  id identifier ids; sync synchronize; acknowledge ack; certificate cert; transaction txn tx; package pkg; license licence
  invite invitation; dependency dep; permission perm; deploy deployment; account acct; namespace ns; service svc
  pull pr prs; number num; address addr; notification notif; password pwd passwd; delete del rm; list ls; cancel cancellation
  subscription subscribe; catalog catalogue; color colour; favorite favourite; assign assignment; attach attachment
  vulnerability vulnerable vuln
`);

/** Words that can stand for each other. A word may be in several groups. */
export const SYNONYMS = groups(`
  user person someone somebody member account; member teammate colleague coworker membership participant collaborator
  collaborator collaboration access share; user profile; customer client buyer contact; org company workspace tenant
  team group; issue ticket bug; incident outage; repo project codebase; file document content
  item content entry child; folder directory; attachment asset upload; image picture photo avatar icon logo
  comment reply note remark discussion; label tag; tag topic; message chat sms text dm; channel conversation room
  email mail send; reaction react emoji thumbs upvote; alert notification alarm notify; key token credential
  secret credential password; permission access role rights privilege; policy rule
  setting config preference option configure; log history audit activity event timeline; log output
  version revision history; workflow pipeline ci action; run build job; task todo job
  status state health down passing; bulk batch several multiple many; uptime availability; monitor check probe
  maintenance downtime; stats metrics analytics usage; usage space storage consumption; branch ref
  summary overview dashboard; count total number; limit quota remaining allowance; payment charge pay; invoice bill
  refund reimburse; coupon discount promotion voucher; dispute chargeback; price cost; balance funds money
  payout withdraw; subscription watch follow; star favorite bookmark like; star stargazer; deadline due
  latest newest recent last; link url; snippet gist paste; domain hostname; archive zip tarball
  diff compare difference; signature sign; presence online; result outcome; error failure fail broken
  trash bin recycle; meeting event appointment; webhook callback; search find lookup query grep locate
  copy duplicate clone; move transfer hand; import migrate; export download; upload push attach; send post publish
  start begin launch; run trigger execute dispatch invoke exec; stop halt end terminate kill
  pause suspend mute snooze silence suppress disable stop; resume unpause continue enable; enable activate
  disable deactivate; cancel abort stop end void; close resolve complete finish fix done; restart reboot bounce
  retry rerun resend redeliver; restore recover undelete; approve accept; approve review; reject decline deny dismiss
  verify validate confirm check; test try ping; rotate regenerate reset renew refresh; revoke invalidate; block ban
  lock freeze; connect attach link; disconnect detach unlink; revert rollback restore promote; next upcoming future
  later schedule; problem incident error; machine node host server instance; row record entry item
  column field property; media image picture video; employee staff user; vendor supplier; capture collect
  say post send; initialize init; promo promotion; product item; order purchase; credit balance; visit view traffic
  cost spend billing usage; cancel withdraw retract rescind; archive retire; move relocate; copy fork
  comment feedback; event feed; pause freeze; resume unfreeze; remind nudge resend; group bundle
  health alive ping ready; valid verify test; publish public; time hour duration; calculate compute estimate
  finalize lock complete; require enforce; schedule queue; error warning; dialog modal popup; link bookmark website
  chunk part; disable end; join enter; rename retitle; thread reply; legal litigation; prune clean cleanup purge
  remove kick; request ask; schedule plan; reorder sort; assign assignee; login auth; merge combine
  remember memorize recall forget memory knowledge; remember memorize fact observation; shell terminal command exec
`);

/** Verbs that only say what kind of call is wanted. */
export const PLAIN_VERBS: Partial<Record<Action, string[]>> = {
  list: words("list enumerate browse"),
  get: words("get show view see read fetch retrieve display inspect describe return look tell detail info"),
  create: words("create add new make register insert setup onboard"),
  update: words(
    "update edit change modify set patch alter adjust replace amend put rewrite reword revise tweak swap overwrite",
  ),
  delete: words("delete remove destroy erase drop discard wipe nuke scrap offboard"),
};

/** Beside the plain verbs of deleting, these ask for something to be destroyed, by whatever tool does it. */
export const DESTROYING_VERBS =
  words(`revoke kick clear empty purge prune trash invalidate uninstall terminate kill evict expel
  cleanup clean flush deregister unregister forget`);

/** These leave no doubt that the thing itself is to go, where "remove" may only take it out of something. */
export const OUTRIGHT_VERBS = words("delete destroy erase nuke purge");

/** One also drops a price and clears a payment. These verbs surely destroy only such things as are beside them. */
export const LOOSE_VERBS = [
  { verbs: words("drop"), things: words("table database index column collection schema view partition stash") },
  {
    verbs: words("clear empty flush clean"),
    things: words("cache log history trash bin queue cart basket buffer session cookie notification"),
  },
];

/** What an API calls taking one thing off another, when both remain. */
export const PARTING_VERBS = words("remove disconnect detach unlink unassign disassociate unset leave kick");

/** Verbs with a meaning of their own, by the kind of call that does the job when no tool is named after them. */
export const TELLING_VERBS: Partial<Record<Wish, string[]>> = {
  list: words("search find query filter count grep locate recall"),
  get: words("download tail check lookup export compare preview decode"),
  create: words(`
    open raise submit send post publish upload write start schedule invite generate buy purchase place book store
    save give grant take import provision reply comment record report label tag react subscribe follow watch star
    pin protect block share issue file log commit fork cut refund charge append draft compose build launch order
    reserve enroll connect link remind alert message say announce remember memorize
  `),
  update: words(`
    rename close reopen move assign mark enable disable archive unarchive configure upgrade downgrade increase
    decrease reduce lower bump limit cap activate deactivate hide snooze postpone reschedule reassign demote convert
    retire relocate unfreeze unpause unmute unhide extend scale resize mute silence pause resume suspend promote
    switch toggle turn fix correct resolve complete
  `),
  delete: [...DESTROYING_VERBS, ...words("leave detach disconnect unsubscribe unassign")],
  stop: words("cancel abort stop end halt void withdraw retract rescind"),
  other: words(`
    merge run trigger execute retry rerun restart reboot approve reject accept verify validate test rotate reset
    sync copy duplicate transfer restore recover revert undo require enforce offer keep manage calculate email text
    notify attach prevent avoid allow acknowledge lock push pay capture deploy request ask
  `),
};

/** What the answer to "who" is a list of. */
export const PEOPLE = words(`user member membership person people owner admin collaborator collaboration contributor
  participant subscriber follower watcher stargazer assignee reviewer author attendee customer contact employee`);

/** Words that say which records or when, and seldom which tool. */
export const QUALIFIERS = new Set(
  words(`last latest newest recent recently lately old older oldest first next previous current currently today
    yesterday tomorrow tonight ago day days week weeks month months year years hour hours minute minutes stale still
    already other another same own more less than most many much few several two three four five ten everyone everything
    anyone anything nobody nothing no not longer never ever yet too very really right quickly manually automatically
    temporarily permanently completely entirely immediately forever here like`),
);
