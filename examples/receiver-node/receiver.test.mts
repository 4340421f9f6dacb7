import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { DatabaseSync } from "node:sqlite";
import { type TestContext, test } from "node:test";
import { exportJWK, generateKeyPair, SignJWT } from "jose";

const audience = "https://hooks.example.com/moonitoring";
const issuer = "https://accounts.google.com";
const serviceAccount = "delivery@example.iam.gserviceaccount.com";
const organizationId = "aaaaaaaa-0000-4000-8000-000000000001";
const source = `//moonitoring.com/organizations/${organizationId}`;
const challenge = { id: "c1", type: "subscription.verification.v1", source, data: { challenge: "moo" } };
const { privateKey, publicKey } = await generateKeyPair("RS256");

function signToken(email: string): Promise<string> {
  return new SignJWT({ iss: issuer, aud: audience, email, email_verified: true })
    .setProtectedHeader({ alg: "RS256" })
    .setExpirationTime("1h")
    .sign(privateKey);
}

// Starts a JWKS server and receiver.mts on free loopback ports. `variables` overrides the receiver's environment.
async function startReceiver(t: TestContext, variables: Record<string, string> = {}) {
  const jwks = JSON.stringify({ keys: [await exportJWK(publicKey)] });
  const jwksServer = createServer((_, response) => response.end(jwks)).listen(0, "127.0.0.1");
  await once(jwksServer, "listening");
  const directory = mkdtempSync(join(tmpdir(), "receiver-"));
  const env = {
    AUDIENCE: audience,
    DATABASE: join(directory, "events.db"),
    MOONITORING_DELIVERY_ISSUER: issuer,
    MOONITORING_DELIVERY_JWKS_URI: `http://127.0.0.1:${(jwksServer.address() as AddressInfo).port}`,
    MOONITORING_DELIVERY_SERVICE_ACCOUNT: serviceAccount,
    ORGANIZATION_IDS: organizationId,
    PORT: "0",
    ...variables,
  };
  const child = spawn(process.execPath, ["--no-warnings", join(import.meta.dirname, "receiver.mts")], { env });
  const database = new DatabaseSync(env.DATABASE, { timeout: 5000 });
  t.after(() => {
    child.kill();
    jwksServer.close();
    database.close();
    rmSync(directory, { recursive: true });
  });

  const logLines = createInterface(child.stderr)[Symbol.asyncIterator]();
  const readLogLine = async (): Promise<string> => (await logLines.next()).value ?? "";
  const { port } = JSON.parse(await readLogLine()).listening as AddressInfo;
  async function post(body: unknown, email: string = serviceAccount): Promise<[status: number, body: string]> {
    const headers = { Authorization: `Bearer ${await signToken(email)}` };
    const response = await fetch(`http://127.0.0.1:${port}`, { method: "POST", headers, body: JSON.stringify(body) });
    return [response.status, await response.text()];
  }
  return { database, post, readLogLine };
}

test("echoes a challenge only if the database is writable", async (t) => {
  const { database, post } = await startReceiver(t);
  assert.deepEqual(await post(challenge), [200, "moo"]);
  assert.deepEqual(database.prepare("SELECT id FROM events").all(), []);

  database.exec("DROP TABLE events");
  assert.deepEqual(await post(challenge), [500, ""]);
});

test("logs the status, reason and event ID of each refusal", async (t) => {
  const { database, post, readLogLine } = await startReceiver(t);
  const event = { id: "e1\nforged line", type: "calving.registered.v1", source, data: {} };
  async function assertRefused(body: unknown, email: string, status: number, reason: RegExp, eventId?: string) {
    assert.deepEqual(await post(body, email), [status, ""]);
    const entry = JSON.parse(await readLogLine());
    assert.deepEqual([entry.status, entry.eventId], [status, eventId]);
    assert.match(entry.reason, reason);
  }

  await assertRefused(null, serviceAccount, 400, /null/);
  await assertRefused({ ...event, data: "x".repeat(2 ** 20) }, serviceAccount, 400, /1 MiB/);
  await assertRefused(event, "other@example.com", 401, /email/, event.id);
  await assertRefused({ ...event, source: `${source}0` }, serviceAccount, 403, /ORGANIZATION_IDS/, event.id);
  database.exec("DROP TABLE events");
  await assertRefused(event, serviceAccount, 500, /no such table/, event.id);
});

test("defaults to Google's issuer and to MOONITORING_ORGANIZATION_ID", async (t) => {
  const { post } = await startReceiver(t, {
    MOONITORING_DELIVERY_ISSUER: "",
    ORGANIZATION_IDS: "",
    MOONITORING_ORGANIZATION_ID: ` ${organizationId.toUpperCase()}\r\n`,
  });
  assert.deepEqual(await post(challenge), [200, "moo"]);
});
