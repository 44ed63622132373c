// A module of its own, since the bundler gives a CommonJS package's names only to a static import.
export { EnvHttpProxyAgent } from 'undici';
