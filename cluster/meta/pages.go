package meta

import "fmt"

// pageSize bounds a page of a server's reports. Pages fill in order of arrival, so the segments that are being
// committed share the last one, and a report costs the same however many replicas the server has.
const pageSize = 128

// liveRecord is the content of a running node's ephemeral node. It is set together with each page,
// so one watch covers them all.
type liveRecord struct {
	Instance
	Pages pageVersions `json:"pages,omitempty"`
}

func pagePath(run string, n int) string { return fmt.Sprintf("%s/%s-%d", replicasPath, run, n) }

// page holds reports by table id and segment.
type page map[string]map[string]Replica

type replicaKey struct{ table, segment string }

func (p page) get(key replicaKey) Replica { return p[key.table][key.segment] }

func (p page) put(key replicaKey, r Replica) {
	if p[key.table] == nil {
		p[key.table] = map[string]Replica{}
	}
	p[key.table][key.segment] = r
}

func (p page) remove(key replicaKey) {
	delete(p[key.table], key.segment)
	if len(p[key.table]) == 0 {
		delete(p, key.table)
	}
}

func (p page) keys(yield func(replicaKey) bool) {
	for table, reports := range p {
		for segment := range reports {
			if !yield(replicaKey{table, segment}) {
				return
			}
		}
	}
}

// reportPages is one server's reports, on numbered pages.
type reportPages struct {
	pages map[int]page
	// where says on which page each report is.
	where map[replicaKey]int
	// added counts the reports that write has given a place.
	added int
}

func newBook() *reportPages { return &reportPages{pages: map[int]page{}, where: map[replicaKey]int{}} }

// write enters a report, or takes it out if it is Offline. It returns its page, and whether that has changed.
func (b *reportPages) write(key replicaKey, r Replica) (n int, changed bool) {
	n, known := b.where[key]
	switch {
	case r.State == Offline && !known, known && b.pages[n].get(key) == r:
		return n, false
	case r.State == Offline:
		delete(b.where, key)
		b.pages[n].remove(key)
		if len(b.pages[n]) == 0 {
			delete(b.pages, n)
		}
		return n, true
	case !known:
		n = b.added / pageSize
		b.where[key] = n
		b.added++
	}
	if b.pages[n] == nil {
		b.pages[n] = page{}
	}
	b.pages[n].put(key, r)
	return n, true
}

// replace takes in a new reading of a page, and puts into news the reports that differ. A report that was withdrawn
// and made again lies on a later page, which counts even while the earlier one is yet to be read again.
func (b *reportPages) replace(n int, next, news page) {
	for key := range b.pages[n].keys {
		if at, known := b.where[key]; known && at == n && next.get(key).State == Offline {
			delete(b.where, key)
			news.put(key, Replica{})
		}
	}
	for key := range next.keys {
		if at, known := b.where[key]; !known || at < n || at == n && b.pages[n].get(key) != next.get(key) {
			b.where[key] = n
			news.put(key, next.get(key))
		}
	}
	b.pages[n] = next
	if len(next) == 0 {
		delete(b.pages, n)
	}
}
