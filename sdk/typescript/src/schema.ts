// Made by scripts/generate.mjs from /openapi.json.
export type paths = Record<string, never>;
export type webhooks = Record<string, never>;
export interface components {
    schemas: {
        ApprovalRequired: {
            id: string;
            approval_id: string;
            reason: string;
            expires_at: string;
        };
        /** @description Its `secrets` and `http_allowlist` narrow the task's. */
        CallSpec: {
            name: string;
            arguments?: {
                [key: string]: unknown;
            };
            /** @default null */
            secrets?: string[] | null;
            /** @default null */
            http_allowlist?: string[] | null;
        };
        Error: {
            /** @enum {string} */
            code: "busy" | "cancelled" | "conflict" | "denied" | "engine_unavailable" | "forbidden" | "internal" | "interrupted" | "invalid_request" | "log_damaged" | "log_unavailable" | "max_steps" | "model_error" | "no_model" | "not_found" | "storage_full" | "storage_unavailable" | "timeout" | "too_large" | "unauthenticated";
            message: string;
            /** @enum {string} */
            stage?: "connect" | "idle" | "total";
            task_id: string;
            /** @enum {string} */
            status: "running" | "completed" | "failed" | "cancelled" | "error";
            usage: components["schemas"]["Usage"];
            receipt: components["schemas"]["Receipt"] | null;
            artifacts?: string[];
        };
        Fault: {
            /** @enum {string} */
            code: "busy" | "cancelled" | "conflict" | "denied" | "engine_unavailable" | "forbidden" | "internal" | "interrupted" | "invalid_request" | "log_damaged" | "log_unavailable" | "max_steps" | "model_error" | "no_model" | "not_found" | "storage_full" | "storage_unavailable" | "timeout" | "too_large" | "unauthenticated";
            message: string;
            /** @enum {string} */
            stage?: "connect" | "idle" | "total";
        };
        FileChange: {
            path: string;
            /** @enum {string} */
            change: "added" | "modified" | "deleted" | "skipped";
            /** @enum {string} */
            kind?: "file" | "dir" | "link";
            size?: number;
            sha256?: string;
            reason?: string;
        };
        Final: {
            task_id: string;
            /** @enum {string} */
            status: "running" | "completed" | "failed" | "cancelled" | "error";
            usage: components["schemas"]["Usage"];
            receipt: components["schemas"]["Receipt"] | null;
            artifacts?: string[];
            content: string;
        };
        Receipt: {
            record: string;
            proof: string;
        };
        Refused: {
            host: string;
            reason: string;
        };
        RunBody: {
            task_id: string;
            /** @enum {string} */
            status: "running" | "completed" | "failed" | "cancelled" | "error";
            usage: components["schemas"]["Usage"];
            receipt: components["schemas"]["Receipt"] | null;
            artifacts?: string[];
            final: string | null;
            steps: components["schemas"]["StepDetail"][];
            calls: components["schemas"]["ToolResult"][];
            error?: components["schemas"]["Fault"];
        };
        SandboxSpec: {
            /**
             * @default docker
             * @constant
             */
            mode?: "docker";
            /**
             * @default true
             * @constant
             */
            read_only_root?: true;
            /**
             * @default localhost_only
             * @enum {string}
             */
            network_policy?: "localhost_only" | "none";
            http_allowlist?: string[];
            /** @default default */
            image?: string;
            /** @default null */
            memory_mb?: number | null;
            /** @default null */
            cpus?: number | null;
            /**
             * @default call
             * @enum {string}
             */
            scope?: "call" | "task";
            /** @default false */
            read_only_workspace?: boolean;
        };
        ServerInfo: {
            version: string;
            api_versions: number[];
            request_mb: number;
            default_tools: string[];
        };
        Step: {
            index: number;
            /** @enum {string} */
            kind: "tool_call" | "final";
        };
        StepDetail: {
            index: number;
            /** @enum {string} */
            kind: "tool_call" | "final";
            detail: string;
        };
        StreamEvent: {
            /** @constant */
            event: "tool_call";
            data: components["schemas"]["ToolCall"];
            id: string;
        } | {
            /** @constant */
            event: "tool_output";
            data: components["schemas"]["ToolOutput"];
            id: string;
        } | {
            /** @constant */
            event: "tool_result";
            data: components["schemas"]["ToolResult"];
            id: string;
        } | {
            /** @constant */
            event: "approval_required";
            data: components["schemas"]["ApprovalRequired"];
            id: string;
        } | {
            /** @constant */
            event: "step";
            data: components["schemas"]["Step"];
            id: string;
        } | {
            /** @constant */
            event: "token";
            data: components["schemas"]["Text"];
            id: string;
        } | {
            /** @constant */
            event: "thought";
            data: components["schemas"]["Text"];
            id: string;
        } | {
            /** @constant */
            event: "progress";
            data: components["schemas"]["Text"];
            id: string;
        } | {
            /** @constant */
            event: "final";
            data: components["schemas"]["Final"];
            id: string;
        } | {
            /** @constant */
            event: "error";
            data: components["schemas"]["Error"];
            id: string;
        };
        /** @description Give `input` for the model to work on, or `calls` to run as they are. */
        TaskSpec: {
            /** @default null */
            input?: string | null;
            /** @default null */
            calls?: components["schemas"]["CallSpec"][] | null;
            /** @default null */
            tools?: string[] | null;
            /** @default null */
            session_id?: string | null;
            /** @default null */
            upload?: string | string[] | null;
            files?: {
                [key: string]: string;
            };
            artifacts?: string[];
            env?: {
                [key: string]: string;
            };
            secrets?: string[];
            labels?: {
                [key: string]: string;
            };
            sandbox?: components["schemas"]["SandboxSpec"];
            /**
             * @default {
             *       "connect_ms": null,
             *       "idle_ms": null,
             *       "total_ms": null,
             *       "tool_ms": null
             *     }
             */
            timeouts?: components["schemas"]["TimeoutSpec"];
            /** @default false */
            detach?: boolean;
        };
        Text: {
            text: string;
        };
        TimeoutSpec: {
            /** @default null */
            connect_ms?: number | null;
            /** @default null */
            idle_ms?: number | null;
            /** @default null */
            total_ms?: number | null;
            /** @default null */
            tool_ms?: number | null;
        };
        ToolCall: {
            id: string;
            name: string;
            arguments: {
                [key: string]: unknown;
            };
        };
        ToolOutput: {
            id: string;
            /** @enum {string} */
            stream: "stdout" | "stderr";
            text: string;
            base64?: string;
        };
        ToolResult: {
            id: string;
            name: string;
            result: string;
            /** @enum {string} */
            status: "ok" | "error" | "denied" | "timeout" | "out_of_memory" | "cancelled";
            exit_code: number | null;
            stdout: string;
            stderr: string;
            truncated: boolean;
            duration_ms: number;
            changes: components["schemas"]["FileChange"][];
            changes_total: number;
            refused: components["schemas"]["Refused"][];
            reason: string | null;
            not_utf8?: ("stdout" | "stderr")[];
        };
        Usage: {
            input_tokens?: number;
            output_tokens?: number;
            total_tokens?: number;
        };
    };
    responses: never;
    parameters: never;
    requestBodies: never;
    headers: never;
    pathItems: never;
}
export type $defs = Record<string, never>;
export type operations = Record<string, never>;
