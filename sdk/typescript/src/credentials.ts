/** A token, or a key pair that signs. */

import { FumehoodError } from "./errors.js";
import { canonical, signature } from "./signing.js";

export interface Keys {
  token?: string;
  accessKey?: string;
  secretKey?: string;
}

export class Credentials {
  // Private to the language, so that logging a client shows no secret.
  readonly #token: string;
  readonly #accessKey: string;
  readonly #secretKey: string;

  constructor({ token, accessKey, secretKey }: Keys) {
    this.#token = token?.trim() ?? "";
    this.#accessKey = accessKey?.trim() ?? "";
    this.#secretKey = secretKey?.trim() ?? "";
    if (!this.#token === !this.#accessKey || !this.#accessKey !== !this.#secretKey) {
      throw new FumehoodError("unauthenticated", "give a token, or accessKey and secretKey");
    }
    if (/[^!-~]/.test(this.#token + this.#accessKey + this.#secretKey)) {
      throw new FumehoodError("unauthenticated", "the token or key has stray characters");
    }
  }

  get canSign(): boolean {
    return !this.#token;
  }

  /** A signature is good once, so the timestamp's last digits tell like requests apart. */
  async sign(covered: unknown) {
    const timestamp = (Date.now() / 1000).toFixed(3) + Math.random().toFixed(11).slice(2);
    const made = await signature(this.#secretKey, timestamp, canonical(covered));
    return { access_key: this.#accessKey, timestamp, signature: made };
  }

  async headers(covered: unknown): Promise<Record<string, string>> {
    if (!this.canSign) return { Authorization: `Bearer ${this.#token}` };
    const signed = await this.sign(covered);
    return {
      "X-Pi-Access-Key": signed.access_key,
      "X-Pi-Timestamp": signed.timestamp,
      "X-Pi-Signature": signed.signature,
    };
  }
}
