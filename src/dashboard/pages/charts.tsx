import type { ReactNode } from "react";
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";
import type { Overview } from "../../client/client.ts";
import { count, duration, money, roughly } from "../format.ts";
import { Card } from "../ui/page.tsx";

type Show = (value: number) => string;

export default function Charts({ overview: { periods, total } }: { overview: Overview }): ReactNode {
  const isHourly = periods.length === 24;
  const names = new Intl.DateTimeFormat(
    undefined,
    isHourly
      ? { hour: "numeric" }
      : { month: "short", day: "numeric", timeZone: periods.length > 7 ? "UTC" : undefined },
  );
  const meanMs = ({ workMs, worked }: Overview["total"]): number => workMs / (worked || 1);
  // An axis in whole seconds or minutes gets round marks.
  const [unit, unitMs] = periods.some((period) => meanMs(period) > 120_000) ? ["m", 60_000] : ["s", 1000];
  const rows = periods.map((period) => ({
    // Periods start on whole hours, so in some zones a day's starts shortly before its midnight.
    name: names.format(Date.parse(period.start) + (isHourly ? 0 : 7_200_000)),
    Succeeded: period.succeeded,
    Failed: period.failed,
    Other: period.skipped + period.cancelled,
    Spend: period.costUsd,
    Mean: meanMs(period) / unitMs,
  }));
  const chart = (
    title: string,
    sum: string,
    [show, mark]: [Show, Show],
    colours: Record<string, string>,
  ): ReactNode => (
    <Card title={title} aside={sum}>
      <BarChart
        responsive
        className="chart"
        data={rows}
        aria-label={title}
        margin={{ top: 16, right: 16, bottom: 4, left: 0 }}
      >
        <CartesianGrid vertical={false} stroke="var(--line)" />
        <XAxis dataKey="name" tickLine={false} axisLine={false} minTickGap={24} />
        <YAxis
          tickFormatter={mark}
          tickLine={false}
          axisLine={false}
          width={48}
          tickCount={3}
          allowDecimals={show === money}
        />
        <Tooltip
          formatter={(value) => show(Number(value))}
          cursor={{ fill: "var(--hover)" }}
          isAnimationActive={false}
          separator=": "
          contentStyle={{ background: "var(--card)", borderColor: "var(--line-strong)", borderRadius: 8 }}
          itemStyle={{ color: "var(--muted)", padding: 0 }}
        />
        {Object.entries(colours).map(([key, colour]) => (
          <Bar
            key={key}
            dataKey={key}
            stackId="all"
            fill={`var(--${colour})`}
            maxBarSize={18}
            radius={1.5}
            isAnimationActive={false}
          />
        ))}
      </BarChart>
    </Card>
  );
  return (
    <div className="charts">
      {chart("Outcomes", `${count(total.succeeded)} succeeded, ${count(total.failed)} failed`, [count, roughly], {
        Succeeded: "good-fill",
        Failed: "bad-fill",
        Other: "line-strong",
      })}
      {chart(
        "Spend",
        `${money(total.costUsd)}${total.unpriced > 0 ? " or more" : ""}`,
        [money, (usd) => `$${roughly(usd)}`],
        { Spend: "busy-fill" },
      )}
      {chart(
        "Duration",
        `${duration(meanMs(total))} on average`,
        [(mean) => duration(mean * unitMs), (mean) => mean + unit],
        { Mean: "busy-fill" },
      )}
    </div>
  );
}
