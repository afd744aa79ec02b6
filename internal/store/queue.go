package store

// earliestOfEach returns a WITH clause that defines "heads": each owner in a queue, with its earliest due_at. The queue is a table
// with a WHERE clause, and needs an index that begins with the owner's column and due_at. The query makes one index lookup for each
// owner, so its cost does not grow with an owner's backlog.
func earliestOfEach(owner, queue string) string {
	head, first := "SELECT "+owner+", due_at FROM "+queue, " ORDER BY "+owner+", due_at LIMIT 1"
	return `
		WITH RECURSIVE heads AS (
			(` + head + first + `) UNION ALL
			SELECT next.* FROM heads, LATERAL (` + head + " AND " + owner + " > heads." + owner + first + `) next)
		`
}
