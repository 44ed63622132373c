import { compact, type Json, type JsonMap, valueAt } from '../formats/value.ts';
import { errorCodes, type Id, isRequest, META, type Message, NEW_REVISION, type Send } from './messages.ts';

/** The handlers for messages from the client and from the server. */
export interface RevisionTranslator {
  fromClient: Send;
  fromServer: Send;
}

const MAX_ROUNDS = 20;

/**
 * Passes messages on unchanged. If the server refuses `initialize` but answers `server/discover`, this answers the
 * client's handshake itself, and from then on translates the client's requests to the new protocol revision.
 */
export function createRevisionTranslator(toServer: Send, toClient: Send): RevisionTranslator {
  const waiting = new Map<Id, Send>();
  /** For each client request id, the id of the request now in flight to the server. */
  const rounds = new Map<Json | undefined, Id>();
  /** For each client request id, the callback for the server's answer to `initialize`. */
  const greetings = new Map<Id | undefined, Send>();
  const subscribed = new Set<string>();
  let handshake: Promise<void> | undefined;
  /** The `_meta` to add to each request. Set only if the server turns out to support only the new revision. */
  let envelope: JsonMap | undefined;
  let capabilities: Json | undefined;
  let listening: Id | undefined;
  let opened = Promise.resolve();
  let ids = 0;

  const ask = (to: Send, message: Omit<Message, 'jsonrpc'>, id: Id = `bridge-${++ids}`): Promise<Message> =>
    new Promise((resolve) => {
      waiting.set(id, resolve);
      to({ ...message, jsonrpc: '2.0', id });
    });
  const isOwnAnswer = (message: Message): boolean => {
    const resolve = message.method === undefined ? waiting.get(message.id as Id) : undefined;
    resolve?.(message);
    return resolve !== undefined && waiting.delete(message.id as Id);
  };
  const enveloped = (params: JsonMap = {}, meta = envelope): JsonMap => ({
    ...params,
    _meta: { ...(params._meta as JsonMap), ...meta },
  });
  const cancel = (id: Id | undefined): void => {
    if (id !== undefined && waiting.delete(id))
      toServer({ jsonrpc: '2.0', method: 'notifications/cancelled', params: { requestId: id } });
  };

  const initialize = async (message: Message): Promise<void> => {
    const { id, params = {} } = message;
    const answer = await new Promise<Message>((resolve) => {
      greetings.set(id, resolve);
      toServer(message);
    });
    greetings.delete(id);
    const meta = compact({
      [`${META}/protocolVersion`]: NEW_REVISION,
      [`${META}/clientInfo`]: params.clientInfo,
      [`${META}/clientCapabilities`]: params.capabilities,
    });
    const isRefused = answer.error && valueAt(answer.error.data, ['isUnreachable']) === undefined;
    const { result } = isRefused ? await ask(toServer, { method: 'server/discover', params: enveloped({}, meta) }) : {};
    if (!result) return toClient(answer);
    [envelope, capabilities] = [meta, result.capabilities];
    const serverInfo = valueAt(result, ['_meta', `${META}/serverInfo`]) ??
      result.serverInfo ?? { name: 'remote', version: '0' };
    const { protocolVersion } = params;
    toClient({
      jsonrpc: '2.0',
      id,
      result: compact({ protocolVersion, capabilities, serverInfo, instructions: result.instructions }),
    });
  };

  /**
   * The new revision sends change notifications only on a stream that subscribes to them. Resolves once that stream is
   * open or refused.
   */
  const listen = async (): Promise<void> => {
    const earlier = listening;
    const changes = ['tools', 'prompts', 'resources'].filter((kind) => valueAt(capabilities, [kind, 'listChanged']));
    listening = undefined;
    if (changes.length + subscribed.size === 0) return cancel(earlier);
    const notifications = {
      ...Object.fromEntries(changes.map((kind) => [`${kind}ListChanged`, true])),
      resourceSubscriptions: [...subscribed],
    };
    const id = `bridge-${++ids}`;
    listening = id;
    const ended = ask(toServer, { method: 'subscriptions/listen', params: enveloped({ notifications }) }, id).then(
      () => {
        if (listening === id) listening = undefined;
      },
    );
    await Promise.race([ended, new Promise((resolve) => waiting.set(`open ${id}`, resolve))]);
    waiting.delete(`open ${id}`);
    // Cancel the old stream only now, so that no notification is lost between the two.
    cancel(earlier);
  };

  /**
   * In the new revision, a server cannot send requests. It answers with `inputRequests`, and the call is repeated with
   * the client's responses.
   */
  const call = async (request: Message): Promise<Omit<Message, 'jsonrpc'>> => {
    const { id, params } = request;
    let continuation: JsonMap = {};
    for (let round = 0; round < MAX_ROUNDS; round++) {
      rounds.set(id, `bridge-${++ids}`);
      const reply = await ask(
        toServer,
        { ...request, params: enveloped({ ...params, ...continuation }) },
        rounds.get(id),
      );
      const { resultType, inputRequests, requestState, ...result } = reply.result ?? {};
      if (resultType !== 'input_required') return reply.error ? reply : { ...reply, result };
      const inputResponses: JsonMap = {};
      for (const [key, question] of Object.entries(inputRequests ?? {})) {
        const answer = await ask(toClient, question as Message);
        if (!answer.result || !rounds.has(id)) return answer;
        inputResponses[key] = answer.result;
      }
      continuation = compact({ inputResponses: inputRequests && inputResponses, requestState });
    }
    return {
      error: { code: errorCodes.internal, message: `The server still wanted input after ${MAX_ROUNDS} rounds.` },
    };
  };

  const translate = async (message: Message): Promise<void> => {
    const { id, method, params = {} } = message;
    if (method === 'notifications/cancelled') {
      cancel(rounds.get(params.requestId));
      rounds.delete(params.requestId);
    }
    if (method === 'logging/setLevel') envelope = compact({ ...envelope, [`${META}/logLevel`]: params.level });
    if (method === 'resources/subscribe') subscribed.add(String(params.uri));
    if (method === 'resources/unsubscribe') subscribed.delete(String(params.uri));
    const isSubscription = /^resources\/(?:un)?subscribe$/.test(method ?? '');
    // A second stream must not close the first before that has opened.
    if (isSubscription || listening === undefined)
      opened = opened.then(() => (isSubscription || !listening ? listen() : undefined));
    if (isSubscription) await opened;
    if (!isRequest(message)) return;
    if (isSubscription || method === 'ping' || method === 'logging/setLevel')
      return toClient({ jsonrpc: '2.0', id, result: {} });
    const reply = await call(message);
    if (rounds.delete(id)) toClient({ ...reply, jsonrpc: '2.0', id });
  };

  const forward: Send = (message) => (envelope ? void translate(message) : toServer(message));
  return {
    fromClient(message) {
      if (isOwnAnswer(message)) return;
      if (message.method === 'initialize' && isRequest(message)) handshake = initialize(message);
      // The server may ask something before it has answered the handshake.
      else if (handshake && message.method !== undefined) void handshake.then(() => forward(message));
      else forward(message);
    },
    fromServer(message) {
      if (message.method === undefined && greetings.has(message.id)) greetings.get(message.id)?.(message);
      else if (envelope && message.method === 'notifications/subscriptions/acknowledged')
        waiting.get(`open ${listening}`)?.(message);
      else if (!isOwnAnswer(message)) toClient(message);
    },
  };
}
