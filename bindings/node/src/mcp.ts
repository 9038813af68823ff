// MCP servers as host functions. See docs/mcp.md.

export interface McpOauth {
  clientId?: string;
  clientSecret?: string;
  clientMetadataUrl?: string;
  scopes?: readonly string[];
  /**
   * Where the browser is redirected after the login. Pass the whole URL that it arrives at to
   * `finishMcpLogin`.
   */
  redirectUrl?: string;
}

export type McpServer = (
  | {
      command: string;
      args?: readonly string[];
      /**
       * The server's whole environment, apart from the variables that `inheritEnv` copies from this
       * process.
       */
      env?: Readonly<Record<string, string | undefined>>;
      inheritEnv?: readonly string[];
      cwd?: string;
    }
  | { url: string; headers?: Readonly<Record<string, string>>; oauth?: McpOauth }
) & {
  /** Whether to believe the server when it says that a tool is read-only or idempotent. */
  trusted?: boolean;
  /** Uses a protocol revision that has a handshake, even if the server offers a later one. */
  handshake?: boolean;
  /** Tools to hide from scripts. */
  exclude?: readonly string[];
  /** If set, the only tools that scripts get. */
  include?: readonly string[];
  /** With `drop`, a key that a tool's schema does not list is left out, and not refused. */
  unknownKeys?: 'refuse' | 'drop';
  /** Gives scripts a tool's text as a string even if the text is JSON. */
  rawText?: boolean;
  /** Labels for everything that the server's tools return. */
  labels?: readonly string[];
  /** How long a call may go without an answer or any progress. The default is 600,000. */
  timeoutMs?: number;
  startTimeoutMs?: number;
};

export interface McpOptions {
  /** The servers. Each key is the namespace of that server's tools. */
  servers?: Readonly<Record<string, McpServer>>;
  /** The path of a runsdk.toml, or of an editor's JSON file of MCP servers. */
  config?: string;
  /**
   * With `false`, an unavailable server is not an error, and its tools are added when it comes up.
   */
  required?: boolean;
  /**
   * If set, a server that takes longer than this to start counts as unavailable until it has
   * started.
   */
  waitMs?: number;
}

export interface McpStatus {
  name: string;
  /** In the state `needs_login`, the server's only function is `$login`. */
  state: 'ready' | 'needs_login' | 'unavailable';
  protocol: string;
  tools: number;
  problems: string[];
}

/** Says who logged in, and to which provider. */
export interface McpLogin {
  provider: string;
  scope: string;
  principal: string;
}
