import { App, Stack } from 'aws-cdk-lib';
import { Template } from 'aws-cdk-lib/assertions';
import { AwsSolutionsChecks } from 'cdk-nag';
import { Trailrunner, type TrailrunnerProps } from '../../lib/index.ts';
import { scratchFolder } from '../kit/site.ts';

/** `findings` are those of cdk-nag that have no reason beside them. */
export function synth(
  propsOf: (stack: Stack) => TrailrunnerProps = () => ({}),
  use = (_: Trailrunner): unknown => undefined,
) {
  const app = new App({ outdir: scratchFolder() });
  const stack = new Stack(app, 'Test', { env: { account: '111111111111', region: 'eu-west-1' } });
  const construct = new Trailrunner(stack, 'Trailrunner', propsOf(stack));
  use(construct);
  const template = Template.fromStack(stack);
  const findings = new AwsSolutionsChecks(app).validateScope(stack).violations;
  const all = (type: string) => Object.values(template.findResources(type));
  const propertiesOf = (type: string) => all(type).map(({ Properties }) => Properties);
  const statementsOf = (worker: string) =>
    Object.entries(template.findResources('AWS::IAM::Policy'))
      .filter(([id]) => id.startsWith(`Trailrunner${worker}`))
      .flatMap(([, { Properties }]) => Properties.PolicyDocument.Statement);
  return {
    construct,
    template,
    all,
    propertiesOf,
    statementsOf,
    findings: findings.map(({ ruleName }) => ruleName),
    outdir: app.outdir,
  };
}

export const SITE = {
  site: 'east',
  conflicts: { latest: 'at', updateMissing: 'ignore', deleteMissing: 'ignore' },
  tables: [{ source: 's.t', target: 't', key: ['id'] }],
} as const;

export const PEER = { site: 'west', bucketName: 'west-trails', region: 'us-west-2', account: '222222222222' };
