-- Unlike best_bytes_per_row it outlasts a rebuild, since it names the file that it is of.
ALTER TABLE index_states ADD COLUMN best_state jsonb;
