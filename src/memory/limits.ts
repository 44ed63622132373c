/** Every bound on a call and its answer. Text is counted in characters unless the name says bytes. */
export const limits = {
  messageBytes: 10_485_760,
  contentBytes: 65_536,
  tags: 16,
  derivedTags: 5,
  tag: 64,
  query: 512,
  path: 4096,
  id: 64,
  results: 50,
  defaultResults: 10,
  excerpt: 300,
  chunk: 1000,
  pageChunks: 20,
  page: 12_000,
  fileBytes: 1_048_576,
  files: 10_000,
} as const;
