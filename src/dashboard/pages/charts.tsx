import type { ReactNode } from "react";
import { Bar, BarChart, CartesianGrid, Tooltip, XAxis, YAxis } from "recharts";
import type { Overview } from "../../client/client.ts";
import { count, duration, money } from "../format.ts";
import { Card } from "../ui/page.tsx";

export default function Charts({
  overview: { periods, total },
  isHourly,
}: {
  overview: Overview;
  isHourly: boolean;
}): ReactNode {
  const style = isHourly ? ({ hour: "numeric" } as const) : ({ month: "short", day: "numeric" } as const);
  const rows = periods.map((period) => ({
    // Periods start on whole hours, so in some zones a day's starts shortly before its midnight.
    name: new Date(Date.parse(period.start) + (isHourly ? 0 : 7_200_000)).toLocaleString(undefined, style),
    Succeeded: period.succeeded,
    Failed: period.failed,
    Other: period.skipped + period.cancelled,
    Spend: period.costUsd,
    Mean: period.workMs / (period.worked || 1),
  }));
  const chart = (
    title: string,
    sum: string,
    show: (value: number) => string,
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
          tickFormatter={(value) => (value ? show(value) : "0")}
          tickLine={false}
          axisLine={false}
          width={58}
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
      {chart("Outcomes", `${count(total.succeeded)} succeeded, ${count(total.failed)} failed`, count, {
        Succeeded: "good-fill",
        Failed: "bad-fill",
        Other: "line-strong",
      })}
      {chart("Spend", `${money(total.costUsd)}${total.unpriced > 0 ? " or more" : ""}`, money, { Spend: "busy-fill" })}
      {chart("Duration", `${duration(total.workMs / (total.worked || 1))} on average`, duration, { Mean: "busy-fill" })}
    </div>
  );
}
