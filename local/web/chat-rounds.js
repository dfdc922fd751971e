// The chat-rounds client for browsers, Node and React Native. It has no dependencies.
//
// Modules in client/:
//   client.js               ChatClient, with one method for each route
//   http-client.js          authentication, timeouts and retries
//   event-stream.js         reads an inbox or the feed, by WebSocket or by polling
//   reconnecting-socket.js  opens, renews and reopens the WebSocket
//   socket-connection.js    the protocol on one WebSocket
//   uploads.js              file uploads
//   geotags/                removes GPS coordinates from uploads

export { ChatClient } from './client/client.js';
export { ChatError } from './client/errors.js';
export { newId } from './client/ids.js';
export * from './client/types.js';
