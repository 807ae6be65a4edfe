// Names for the parts of the API's results. TestScriptsMatchTheAPI writes results.d.ts from the table of operations,
// and checks every script against it.

import type { Failure, Results } from "./results.js";

export type { Results };
export type AuditRecord = Results["audit"]["records"][number];
export type Bucket = NonNullable<Metrics["series"]>[number];
export type Details = NonNullable<Stated["details"]>;
export type Diagnostic = Results["status"]["diagnostics"][number];
export type Edited = Results["manage_server"];
export type Entry = Results["marketplace_details"];
export type Input = Entry["inputs"][number];
export type Installed = Results["install"];
export type Lack = Results["install"]["lacking"][number];
export type Listing = Results["marketplace_search"]["entries"][number];
export type Metrics = Results["metrics"];
export type Remembered = Results["permissions"]["approvals"][number];
export type Review = Results["trust_review"];
export type Rule = Results["permissions"]["rules"][number];
export type Ruling = Results["permissions"]["tools"][number];
export type Server = Results["status"]["servers"][number];
export type ServerEntry = Results["server_entries"]["entries"][number];
export type Stated = Failure["error"];
export type Step = Results["install"]["steps"][number];
export type Versions = Results["outdated"]["servers"][number];
export type Waiting = Results["approvals"]["pending"][number];

// What the editor changes of a server's entry. The entry's other members pass through it.
export type Definition = {
  command?: string | string[];
  args?: string | string[];
  cwd?: string;
  url?: string;
  spec?: string;
  use?: string;
  version?: string;
  env?: Record<string, unknown>;
  environment?: Record<string, unknown>;
  headers?: Record<string, unknown>;
  inputs?: Record<string, unknown>;
};

// These come from servers, so any member may be missing or of another type.
export type Schema = {
  type?: string | string[];
  enum?: unknown;
  const?: unknown;
  $ref?: unknown;
  allOf?: unknown;
  anyOf?: unknown;
  oneOf?: unknown;
  nullable?: unknown;
  default?: unknown;
  description?: unknown;
  properties?: Record<string, Schema | null>;
  required?: unknown;
};
export type Tool = {
  name: string;
  description?: unknown;
  inputSchema?: Schema;
  annotations?: { readOnlyHint?: unknown };
};
export type Content = { type?: string; text?: unknown; mimeType?: string; data?: string };
export type ToolResult = { content?: Content[]; structuredContent?: unknown; isError?: boolean };
