import { createServer, type IncomingMessage } from "node:http";
import { DatabaseSync } from "node:sqlite";
import { createRemoteJWKSet, jwtVerify } from "jose";

type CloudEvent = { id: string; type: string; source: string; data: { challenge?: string } };

// Throws for a missing variable, because jose skips a check whose value is undefined.
function getSetting(name: string, fallback?: string): string {
  const value = process.env[name]?.trim() || fallback?.trim();
  if (!value) throw new Error(`Set the environment variable ${name}.`);
  return value;
}

const jwksUri = getSetting("MOONITORING_DELIVERY_JWKS_URI", "https://www.googleapis.com/oauth2/v3/certs");
const keys = createRemoteJWKSet(new URL(jwksUri)); // Refetches rotated keys.
const issuer = getSetting("MOONITORING_DELIVERY_ISSUER", "https://accounts.google.com");
const audience = getSetting("AUDIENCE");
const serviceAccount = getSetting("MOONITORING_DELIVERY_SERVICE_ACCOUNT").toLowerCase();
const organizationIds = getSetting("ORGANIZATION_IDS", process.env.MOONITORING_ORGANIZATION_ID).split(/[\s,]+/);
const sources = new Set(organizationIds.map((id) => `//moonitoring.com/organizations/${id.toLowerCase()}`));

const database = new DatabaseSync(getSetting("DATABASE"), { timeout: 5000 });
database.exec("CREATE TABLE IF NOT EXISTS events (id TEXT PRIMARY KEY NOT NULL, event TEXT NOT NULL)");

// Unwraps an event from Pub/Sub's wrapper. A challenge has none.
async function readEvent(request: IncomingMessage): Promise<CloudEvent> {
  let text = "";
  for await (const chunk of request.setEncoding("utf8")) {
    if (text.length <= 2 ** 20) text += chunk;
  }
  if (text.length > 2 ** 20) throw new Error("the body exceeds 1 MiB");
  const body = JSON.parse(text);
  return body.message ? JSON.parse(Buffer.from(body.message.data, "base64").toString()) : body;
}

async function verifyToken(request: IncomingMessage): Promise<void> {
  const token = request.headers.authorization?.replace(/^Bearer /i, "") ?? "";
  const { payload } = await jwtVerify(token, keys, { issuer, audience, algorithms: ["RS256"] });
  if (payload.email !== serviceAccount || payload.email_verified !== true) {
    throw new Error(`the token's verified email isn't ${serviceAccount}`);
  }
}

// Stores a challenge too, so that it fails while the database does. The primary key drops duplicates.
function storeEvent(event: CloudEvent): string | undefined {
  const insert = database.prepare("INSERT INTO events VALUES (?, ?) ON CONFLICT (id) DO NOTHING");
  const { changes } = insert.run(event.id, JSON.stringify(event));
  if (event.type === "subscription.verification.v1") {
    database.prepare("DELETE FROM events WHERE id = ?").run(event.id);
    return event.data.challenge;
  }
  if (changes) console.log(event.id);
}

const server = createServer(async (request, response) => {
  let event: CloudEvent | undefined;
  let errorStatus = 400;
  try {
    event = await readEvent(request);
    errorStatus = 401;
    await verifyToken(request);
    errorStatus = 403;
    if (!sources.has(event.source)) throw new Error(`${event.source} isn't in ORGANIZATION_IDS`);
    errorStatus = 500;
    const challenge = storeEvent(event);
    response.writeHead(challenge ? 200 : 204, { "Content-Type": "text/plain" }).end(challenge);
  } catch (error) {
    const eventId = typeof event?.id === "string" ? event.id.slice(0, 100) : undefined;
    console.error(JSON.stringify({ status: errorStatus, reason: String(error).slice(0, 300), eventId }));
    response.writeHead(errorStatus).end();
  }
});
server.on("listening", () => console.error(JSON.stringify({ listening: server.address() })));
server.listen(Number(process.env.PORT ?? 9000), process.env.LISTEN_HOST ?? "127.0.0.1");
