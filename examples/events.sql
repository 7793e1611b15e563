-- Queries of the event log, for DuckDB. In the log's folder: duckdb < events.sql
--
-- viewings has the plays with a watch time, so no video that was only preloaded. Protobuf's JSON leaves out a
-- watch_ms of 0, so a failed play with none counts as 0, unless its client's other plays lack it too.
CREATE VIEW events AS FROM read_ndjson('events*.jsonl', ignore_errors = true, columns = {
  type: 'VARCHAR', time_ms: 'BIGINT', decision_id: 'VARCHAR', client: 'VARCHAR',
  arm: 'STRUCT(ranking VARCHAR, playback VARCHAR)', device: 'VARCHAR', network_cluster: 'VARCHAR',
  videos: 'STRUCT(id VARCHAR, wait_ms DOUBLE)[]', place: 'INTEGER', treatment: 'VARCHAR', propensity: 'DOUBLE',
  part: 'INTEGER', startup_ms: 'DOUBLE', stall_ms: 'DOUBLE', watch_ms: 'DOUBLE', outcome: 'VARCHAR'});
CREATE VIEW viewings AS SELECT * REPLACE (coalesce(watch_ms, 0) AS watch_ms)
FROM (SELECT *, outcome IN ('left_waiting', 'error') AS failed, coalesce(part, 1) = 1 AS is_first
  FROM events WHERE type = 'play')
QUALIFY watch_ms IS NOT NULL OR failed AND NOT bool_or(
  watch_ms IS NULL AND NOT failed AND (startup_ms > 0 OR outcome = 'played')) OVER (PARTITION BY client);

-- Watch time by arm, for each client that got a list, so viewers who leave sooner lower their arm. To split it by
-- link, take each client's arg_min(network_cluster, time_ms): a plan can change the cluster of later lists.
WITH clients AS (
  SELECT client, arm.ranking AS arm, coalesce(sum(watch_ms), 0) / 1000 AS watch_s
  FROM events WHERE client IS NOT NULL GROUP BY ALL)
SELECT arm, count(*) AS clients, avg(watch_s) AS watch_s, stddev(watch_s) / sqrt(count(*)) AS standard_error
FROM clients GROUP BY arm ORDER BY arm;

-- Watch time by treatment. Treatments are given more often where they do well, so each play is weighted by 1 over
-- its propensity. Compare treatments within a device and cluster, since a cohort may never get some of them.
SELECT device, network_cluster, treatment, count(*) FILTER (is_first) AS plays,
  sum(watch_ms / propensity) / sum(is_first::INT / propensity) / 1000 AS watch_s
FROM viewings
GROUP BY ALL ORDER BY ALL;

-- Predicted and reported waiting, by joining each play to its decision.
SELECT d.arm.ranking AS arm, count(*) AS plays, avg(d.videos[p.place + 1].wait_ms) AS predicted_ms,
  avg(p.startup_ms + coalesce(p.stall_ms, 0)) AS reported_ms
FROM viewings p JOIN events d USING (decision_id)
WHERE d.type = 'decision' AND p.is_first GROUP BY ALL ORDER BY ALL;
