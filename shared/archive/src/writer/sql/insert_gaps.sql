-- Records a gap from seq 1 for each given conversation, because any of its events may be missing from the archive.
INSERT INTO chat_rounds.gaps
SELECT tenant, conversation, 1 FROM json_to_recordset($1::json) AS new (tenant text, conversation text)
ON CONFLICT (tenant, conversation) DO UPDATE SET next_seq = 1
