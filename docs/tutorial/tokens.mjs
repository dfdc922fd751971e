// Signs the JWTs that chat-rounds verifies with the same JWT_SECRET.

import { createHmac } from 'node:crypto';

const TOKEN_TTL_SECONDS = 3600;

/** @param {{ sub: string, scope?: string }} claims */
export function signToken(claims) {
  const encode = (value) => Buffer.from(JSON.stringify(value)).toString('base64url');
  const exp = Math.floor(Date.now() / 1000) + TOKEN_TTL_SECONDS;
  const signingInput = `${encode({ alg: 'HS256', typ: 'JWT' })}.${encode({ ...claims, exp })}`;
  return `${signingInput}.${createHmac('sha256', process.env.JWT_SECRET).update(signingInput).digest('base64url')}`;
}
