import { defineConfig } from 'vitest/config';
import { loopbackEnvironment } from './test/kit/loopback.ts';

const project = (name: string, minutes: number, test: object) => ({
  test: { name, testTimeout: minutes * 60_000, hookTimeout: minutes * 60_000, ...test },
});

export default defineConfig({
  test: {
    projects: [
      project('fast', 3, {
        include: ['test/**/*.test.ts'],
        exclude: ['test/aws/**', 'test/package/**', 'test/upgrade/**'],
        env: loopbackEnvironment(),
        isolate: false,
        maxWorkers: '100%',
      }),
      project('aws', 3, { include: ['test/aws/*.test.ts'], fileParallelism: false }),
      project('upgrade', 10, { include: ['test/upgrade/*.test.ts'], env: loopbackEnvironment() }),
      project('package', 10, { include: ['test/package/*.test.ts'], env: loopbackEnvironment() }),
    ],
  },
});
