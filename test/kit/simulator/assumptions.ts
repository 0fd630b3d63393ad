// What every modelled figure rests on. None of it was measured on AWS.

export const LATENCY_MS = {
  commit: 30,
  read: 8,
  get: 25,
  list: 25,
  put: 40,
  send: 10,
  hop: 30,
  putItem: 6,
  batchWrite: 15,
  smallCommit: 15,
};

/** Dollars, on demand in US East at 2024 prices. */
export const PRICE = {
  writeUnit: 0.625e-6,
  readUnit: 0.125e-6,
  put: 5e-6,
  get: 0.4e-6,
  sqs: 0.5e-6,
  gbSecond: 13.3334e-6,
  invocation: 0.2e-6,
};

/** DynamoDB Streams. AWS does not say how much of a quiet stretch an empty page covers, so that one is a guess. */
export const STREAM = { callMs: 15, readPrice: 0.2e-6, shardLifeMs: 4 * 3600_000, emptyPageMs: 5 * 60_000 };

export const MINUTE_MS = 60_000;
export const MONTH_MS = 30 * 24 * 60 * MINUTE_MS;
