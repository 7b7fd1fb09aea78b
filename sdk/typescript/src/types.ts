/** The API's own shapes, and their camelCase forms. */

import type { components } from "./schema.js";

export type Schemas = components["schemas"];
export type Json = Record<string, unknown>;
export type RunBody = Schemas["RunBody"];
export type ServerInfo = Schemas["ServerInfo"];

type CamelName<Name> = Name extends `${infer Head}_${infer Tail}`
  ? `${Head}${Capitalize<CamelName<Tail> & string>}`
  : Name;

export type Camel<T> = { [Name in keyof T as CamelName<Name> & string]: T[Name] };

/** Both rename one level alone: deeper names, such as a tool's arguments, are the caller's. */
export function camel<T extends object>(fields: T): Camel<T> {
  const rename = (name: string) => name.replace(/_(.)/g, (_, next: string) => next.toUpperCase());
  return renamed(fields, rename) as Camel<T>;
}

export function snake(fields: object): Json {
  return renamed(fields, (name) => name.replace(/[A-Z]/g, (next) => `_${next.toLowerCase()}`));
}

function renamed(fields: object, rename: (name: string) => string): Json {
  return Object.fromEntries(Object.entries(fields).map(([name, value]) => [rename(name), value]));
}
