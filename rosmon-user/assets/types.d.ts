// The JSON that rosmon gives its pages.

type Scalar = number | string | boolean;
type Status = "ok" | "violated" | "pending" | "blind";

interface PropertyRow {
  name: string;
  formula: string;
  severity: string;
  status: Status;
  steps: number;
  violations: number;
  episodes: number;
  blind_spells: number;
  reason: string | null;
}

interface Cause {
  time: number;
  type: string;
  node?: string | null;
  topic?: string;
  service?: string;
  param?: string;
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
  type: "blind";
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
