// The JSON that rosmon gives its pages, and the parts of libraries that they use.

type Scalar = number | string | boolean;
type Status = "ok" | "violated" | "pending" | "blind" | "unchecked";

interface PropertyRow {
  name: string;
  formula: string;
  severity: string;
  status: Status;
  steps: number;
  violations: number;
  episodes: number;
  blind_spells: number;
  finished: boolean;
  finished_instances: number;
  reason: string | null;
  never_triggered: boolean;
  margin?: number | string;
  margin_time?: number;
  triggers?: number;
}

interface Cause {
  time: number;
  event: string;
  node: string | null;
}

interface Alert {
  type: "violation";
  property: string;
  time: number;
  severity: string;
  message: string;
  node: string | null;
  values: Record<string, Scalar | null>;
  binding?: Record<string, Scalar>;
  verdict?: string;
  explanation?: string;
  causes?: Cause[];
  pid?: number | null;
  exe?: string;
  script?: string;
  user?: string;
  peer?: string;
}

interface BlindNotice {
  type: "blind" | "unchecked";
  time: number;
  properties: string[];
  reason: string;
}

interface Gauge {
  name: string;
  limits: [string, Scalar][];
  scale: number;
  is_age: boolean;
}

interface Step {
  number: number;
  time: number;
  type: string;
  values: (Scalar | null)[];
  node?: string;
  subject?: string;
  peers?: string[];
  keys?: [string, Scalar][];
  actor?: string;
  reason?: string;
}

interface Episode {
  id: number;
  property: string;
  formula: string;
  alerts: Alert[];
  end: number | null;
  violations: number | null;
  gauges: Gauge[];
  gauges_left_out: number;
  steps: Step[];
  before: number;
  is_raised_by_event: boolean;
  last_number: number;
}

interface Limits {
  episodes: number;
  steps_before: number;
  rare_steps: number;
  steps_after: number;
  gauges: number;
  text_bytes: number;
}

interface Run {
  version: string;
  command: string;
  start: number | null;
  end: number | null;
  packets_lost: number;
  properties: PropertyRow[];
  episodes: Episode[];
  blind: BlindNotice[];
  blind_left_out: number;
  limits: Limits;
}

interface Standing extends PropertyRow {
  scenario: string | null;
  open_episodes: number;
  blind: string | null;
  unchecked: string | null;
  recovered: number | null;
  muted?: number;
}

interface GateState {
  enforcing: boolean;
  protected: string[];
  cut: { node: string; name: string; property: string }[];
}

type Span = [number, number | null];

interface Track {
  failing: Span[];
  blind: Span[];
}

interface Timeline {
  extent: [number, number] | null;
  tracks: Record<string, Track>;
}

interface Trial {
  whole: boolean;
  mismatches: Mistake[];
  properties: Standing[];
  timeline: Timeline;
  traces: { gauges: Gauge[]; steps: Step[] }[];
}

interface ScenarioList {
  folder: string | null;
  scenarios: { name: string; running: boolean }[];
}

interface Versions {
  saved: string | null;
  running: string | null;
  tag: string | null;
}

interface Draft {
  id: string;
  name: string;
  text: string;
  isEdited: boolean;
  /** What its author last saw under that name. */
  known?: { name: string; saved: string | null; running: string | null };
}

interface Overview {
  run: string;
  time: number | null;
  outages: string[];
  gate?: GateState;
  state: "attaching" | "live" | "replaying" | "finished";
  command: string;
  packets_lost: number;
  bytes_copied: number;
  properties: Standing[];
}

interface EpisodeList {
  episodes: { id: number; alerts: Alert[]; is_open: boolean }[];
  limits: Limits;
}

/** What the console asks for every second. */
type Snapshot = Overview & EpisodeList;

type Verdict = { cursor: number } & (
  | Alert
  | BlindNotice
  | { type: "recovered"; time: number; property: string; violations: number }
  | { type: "muted" | "unmuted"; time: number; property: string; by: string | null }
  | { type: "released"; time: number; node: string; by: string }
  | { type: "target"; time: number; name: string; ok: boolean; reason?: string }
  | { type: "finished" | "loop"; time: number; property: string }
  | { type: "sighted" | "checked"; time: number; properties: string[] }
  | { type: "missed"; count: number }
);

interface Topic {
  name: string;
  type: string | null;
  rate: number | null;
  publishers: { node: string; rate: number | null }[];
  subscribers: string[];
  links: { publisher: string | null; subscriber: string | null; coverage: string }[];
}

interface RosGraph {
  nodes: { name: string }[];
  topics: Topic[];
  services: { name: string }[];
  blind: string[];
  dead: string[];
  omitted: number;
}

interface Mistake {
  message: string;
  help: string | null;
  start: number;
  end: number;
}

interface Automaton {
  states: { label: string; role: string }[];
  edges: { from: number; to: number; conditions: string[] }[];
}

interface TraceLine {
  time: number;
  node_event?: { node: string; type: string } & Record<string, Scalar>;
  message?: Record<string, unknown>;
}

interface PropertyReview {
  type: "property";
  name: string;
  parenthesised: string;
  search: "found" | "impossible" | "not_found";
  witness: TraceLine[] | null;
  shortest?: boolean;
  within?: number;
  warnings: { message: string }[];
  automaton?: Automaton;
}

interface TestReview {
  type: "test";
  name: string;
  passed: boolean;
  failures: { property: string; expected: { status: string }; got: { status: string } }[];
}

interface Review {
  mistakes: Mistake[];
  records?: (PropertyReview | TestReview)[];
}

interface Point {
  x: number;
  y: number;
}

interface LayoutJob {
  options: object;
  boxes: object[];
  arrows: { from: number; to: number; label: object }[];
}

interface Layout {
  frames: ReturnType<DagreGraph["node"]>[];
  edges: ReturnType<DagreGraph["edge"]>[];
  width: number;
  height: number;
}

declare function importScripts(address: string): void;

declare const Diff: {
  structuredPatch(
    ...namesAndTexts: [string, string, string, string, string, string, object]
  ): { hunks: { newStart: number; lines: string[] }[] } | undefined;
};

interface DagreGraph {
  setGraph(options: object): void;
  setNode(id: string, size: object): void;
  setEdge(from: string, to: string, label: object, name: string): void;
  graph(): { width: number; height: number };
  node(id: string): Point & { width: number; height: number };
  edge(from: string, to: string, name: string): Point & { points: Point[] };
}

declare const dagre: {
  graphlib: { Graph: new (options: object) => DagreGraph };
  layout(graph: DagreGraph): void;
};
