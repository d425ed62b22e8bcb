package connector

// Follower is a Source whose rows go on arriving. A batch query calls Open, which gives the rows that are there now.
// A continuous query calls Follow. Each has a read of its own, and a view or a sink stores its offsets in checkpoints.
type Follower interface {
	Source
	// Follow starts a read without waiting, even if the system is down.
	Follow(scan Scan, watcher Watcher) (Feed, error)
}

// Fetcher is a Source that ends, but whose system may be down. A sink or a backfill, which reads in the background, calls Fetch.
type Fetcher interface {
	// Fetch returns a Feed of the splits that Open would give, or nil if Open will do. It gives them all at once.
	// It and they may wait for a moment, to keep the rows in their order.
	Fetch(scan Scan, watcher Watcher) (Feed, error)
}

// Fetch returns the Feed of a source that is a Fetcher, or nil.
func Fetch(source Source, scan Scan, watcher Watcher) (Feed, error) {
	if fetcher, ok := source.(Fetcher); ok {
		return fetcher.Fetch(scan, watcher)
	}
	return nil, nil
}

// Feed is the partitions of a read that goes on. Neither it nor its splits ever wait, and any error of theirs ends the query.
// So it rides out the system's failures by itself, and reads ahead only a bounded amount.
type Feed interface {
	// Splits returns the splits that are new since the last call. With the last of all it returns io.EOF.
	//
	// Splits that exist together must come together, or the watermark would pass those that come later.
	// Every name in Scan.Offsets must come, if only as a split that has ended or fails.
	Splits() ([]Split, error)
	// Close frees the feed, after its splits have been closed.
	Close()
}

// Lagging is a Split of a Feed that can tell having no rows from not having them yet.
type Lagging interface {
	// IsBehind reports whether it is known to have more rows, so that it is not idle however long they take.
	IsBehind() bool
}

// IsBehind is that of a split that is Lagging, and otherwise false.
func IsBehind(split Split) bool {
	lagging, ok := split.(Lagging)
	return ok && lagging.IsBehind()
}

// Watcher is the query that follows a source. Any goroutine may call it.
type Watcher interface {
	// Wake says that the feed has a new split, or a split a new morsel or its end.
	Wake()
	// Report says why the system is being tried again, or with nil that it is back. Meanwhile no partition counts as idle.
	Report(trouble error)
}
