// A separate module, since the bundler exposes a CommonJS package's named exports only to a static import.
export { EnvHttpProxyAgent } from 'undici';
