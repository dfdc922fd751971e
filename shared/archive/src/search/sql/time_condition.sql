($9 IS NULL OR at >= $9)
AND ($10 IS NULL OR at < $10)
AND ($11 IS NULL OR at <= $11 AND (at, conversation, incarnation, seq) < ($11, $12, $13, $14))
