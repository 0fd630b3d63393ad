import { Duration } from 'aws-cdk-lib';
import {
  Alarm,
  type AlarmProps,
  ComparisonOperator,
  Metric,
  type MetricOptions,
  TreatMissingData,
} from 'aws-cdk-lib/aws-cloudwatch';
import { SnsAction } from 'aws-cdk-lib/aws-cloudwatch-actions';
import type { IFunction } from 'aws-cdk-lib/aws-lambda';
import type { Construct } from 'constructs';
import { METRIC_NAMESPACE } from '../backends/aws/wiring.ts';
import { COUNTS, type Count, type Gauge } from '../base/metrics.ts';
import type { TrailrunnerProps } from './props.ts';

export type MetricOf = (name: Count | Gauge, options?: MetricOptions) => Metric;

type Definition = Pick<AlarmProps, 'metric' | 'threshold'> &
  Partial<AlarmProps> & { readonly periods: number; readonly advice: string };

export function metricsOf(service: string): MetricOf {
  return (metricName, options = {}) =>
    new Metric({
      namespace: METRIC_NAMESPACE,
      metricName,
      period: Duration.minutes(1),
      statistic: (COUNTS as readonly string[]).includes(metricName) ? 'Sum' : 'Maximum',
      ...options,
      dimensionsMap: { service, ...options.dimensionsMap },
    });
}

/** None of them rests on traffic, so an idle deployment raises none. */
export function createAlarms(
  scope: Construct,
  metric: MetricOf,
  props: TrailrunnerProps & {
    readonly deploymentName: string;
    readonly stackName: string;
    readonly capture?: IFunction;
  },
): Alarm[] {
  const { alarmTopic, lagAlarmAfter = Duration.minutes(5), transactionAlarmAfter = Duration.hours(1), capture } = props;
  const run = (command: string): string => `Run \`trailrunner ${command} --stack ${props.stackName}\``;
  const definitions: Record<string, Definition | undefined> = {
    Abended: {
      metric: metric('Abended'),
      threshold: 1,
      periods: 1,
      treatMissingData: TreatMissingData.IGNORE,
      advice: `It has stopped on an error, and nothing is lost. ${run('status')} for the place, the cause and the remedy, then \`start\`.`,
    },
    Lag: {
      metric: metric('LagSeconds'),
      threshold: lagAlarmAfter.toSeconds(),
      periods: 5,
      advice: `The target is behind the source. ${run('status')}. If Throttles is high, raise the tables' capacity; if not, raise \`threads\` or remove barriers. With no backlog, check the capture tool.`,
    },
    Stalled: {
      metric: metric('StalledSeconds'),
      threshold: 300,
      periods: 2,
      advice:
        "Steps are waiting and no thread commits. Read the applier's log for the cause: often throttling, a permission, or Lambda's concurrency limit.",
    },
    Gap: {
      metric: metric('WaitingAtGap'),
      threshold: 1,
      periods: 10,
      advice: `A trail waits for a missing segment. ${run('status')} for its name, and upload it.`,
    },
    LongTransaction: {
      metric: metric('OldestTransactionSeconds'),
      threshold: transactionAlarmAfter.toSeconds(),
      periods: 1,
      advice: `A source transaction has been open for long. ${run('transactions')}, and look for its XID at the source.`,
    },
    Discards: {
      metric: metric('Discards'),
      threshold: 1,
      periods: 1,
      advice: `Changes were left out, so the target differs from the source. ${run('conflicts --kind discard')}, mend the cause, then \`repair\` the table.`,
    },
    SchemaChange: {
      metric: metric('SchemaChanges'),
      threshold: 1,
      periods: 1,
      treatMissingData: TreatMissingData.IGNORE,
      advice: `The source has changed a table in a way that its older items may not show. ${run('status')} to see what changed, and answer it with \`alter\`.`,
    },
    Silent: {
      metric: metric('Abended', { statistic: 'SampleCount' }),
      threshold: 1,
      periods: 10,
      comparisonOperator: ComparisonOperator.LESS_THAN_THRESHOLD,
      treatMissingData: TreatMissingData.BREACHING,
      advice:
        "The coordinator has not reported, so the other alarms are blind. Read its log, and check that the schedule and the control queue's trigger are enabled.",
    },
    CaptureFailing: capture && {
      metric: capture.metricErrors({ period: Duration.minutes(5) }),
      threshold: 1,
      periods: 3,
      advice:
        "Writes are not reaching the other site, and are lost after 24 hours. Read the capture function's log, and check the other site's bucket and its policy.",
    },
  };
  return Object.entries(definitions).flatMap(([name, definition]) => {
    if (!definition) return [];
    const { periods, advice, ...rest } = definition;
    const alarm = new Alarm(scope, `${name}Alarm`, {
      alarmName: `${props.deploymentName}-${name}`,
      evaluationPeriods: periods,
      treatMissingData: TreatMissingData.NOT_BREACHING,
      alarmDescription: `${advice} See docs/runbook.md.`,
      ...rest,
    });
    if (alarmTopic) alarm.addAlarmAction(new SnsAction(alarmTopic));
    if (alarmTopic) alarm.addOkAction(new SnsAction(alarmTopic));
    return [alarm];
  });
}
