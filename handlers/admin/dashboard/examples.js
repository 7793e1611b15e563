const stream = `{"bandwidth_kbps": 1500, "rtt_ms": 40,
 "count": 4,
 "player": {"segment_ms": 2000, "preload_count": 3,
   "picks": "each_segment"},
 "queued": [{"duration_ms": 9000, "watch_ms": 6000,
   "size_bytes": 900000, "cached_bytes": 400000}],
 "candidates": [
  {"id": "concert", "score": 18, "size_bytes": 7500000,
   "duration_ms": 24000, "watch_ms": 18000},
  {"id": "recipe", "score": 15, "renditions": [
    {"id": "1080p", "size_bytes": 6000000,
     "bitrate_kbps": 2400},
    {"id": "540p", "size_bytes": 2750000,
     "bitrate_kbps": 1100, "score": 13.5}],
   "duration_ms": 20000,
   "retention": [1, 0.8, 0.7, 0.6]},
  {"id": "goal", "score": 13, "size_bytes": 3100000,
   "duration_ms": 14000, "watch_ms": 13000,
   "start_bytes": 520000},
  {"id": "cat", "score": 12, "size_bytes": 750000,
   "duration_ms": 10000, "watch_ms": 12000},
  {"id": "dance", "score": 11, "size_bytes": 1700000,
   "duration_ms": 15000, "watch_ms": 11000},
  {"id": "joke", "score": 6, "size_bytes": 500000,
   "duration_ms": 8000, "watch_ms": 6000}
 ]}`;

const mixed = `{"bandwidth_kbps": 2500, "rtt_ms": 40,
 "count": 4, "keep": "order",
 "player": {"segment_ms": 1000, "picks": "at_start"},
 "costs": {"wait_second": 2, "megabyte": 0.1},
 "candidates": [
  {"id": "photo", "score": 4, "kind": "image",
   "size_bytes": 180000},
  {"id": "film", "score": 16, "size_bytes": 19000000,
   "duration_ms": 25000, "watch_ms": 18000},
  {"id": "match", "score": 14, "kind": "live",
   "bitrate_kbps": 1200},
  {"id": "ad", "score": 3, "kind": "external",
   "pin": 2},
  {"id": "cat", "score": 12, "size_bytes": 750000,
   "duration_ms": 10000, "watch_ms": 12000}
 ]}`;

const batch = `{"bandwidth_kbps": 6000, "rtt_ms": 40,
 "count": 4, "deadline_ms": 3000,
 "candidates": [
  {"id": "concert", "score": 22, "size_bytes": 5200000},
  {"id": "recipe", "score": 17, "renditions": [
    {"id": "1080p", "size_bytes": 2600000,
     "bitrate_kbps": 2400},
    {"id": "540p", "size_bytes": 650000,
     "bitrate_kbps": 600, "score": 14}]},
  {"id": "goal", "score": 13, "size_bytes": 1900000},
  {"id": "cat", "score": 12, "size_bytes": 500000},
  {"id": "dance", "score": 9, "size_bytes": 450000},
  {"id": "news", "score": 8, "size_bytes": 1400000},
  {"id": "joke", "score": 6, "size_bytes": 300000}
 ]}`;

/** @type {Record<string, string>} */
export const examples = { 'Stream example': stream, 'Mixed feed example': mixed, 'Batch example': batch };
