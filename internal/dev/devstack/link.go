package devstack

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"time"
)

// Two messages of PostgreSQL's protocol, as pgx writes them. A batch is one or
// more statements that each end with an Execute, and then one Sync.
var (
	executeMessage = []byte("E\x00\x00\x00\x09\x00\x00\x00\x00\x00")
	syncMessage    = []byte("S\x00\x00\x00\x04")
)

// Link is a network between sekali and PostgreSQL that can be made slow or
// silent. It is safe for concurrent use, and closes with the stack.
type Link struct {
	// Env is the setting that makes a sekali process connect through the link.
	Env string

	ctx    context.Context
	target string
	// opened numbers the connections. Those up to silenced carry nothing any more.
	opened, silenced atomic.Int64

	mu           sync.Mutex
	latency      time.Duration
	stalledUntil time.Time
	trap         *trap
}

// trap is a fault that waits for a batch.
type trap struct {
	text []byte
	// stall is zero for a trap that silences the connection.
	stall  time.Duration
	sprung chan struct{}
}

func (t *trap) matches(data []byte) bool {
	statements := bytes.Count(data, executeMessage)
	if statements == 0 || !bytes.HasSuffix(data, syncMessage) {
		return false
	}
	if len(t.text) == 0 {
		return statements > 1
	}
	return bytes.Contains(data, t.text)
}

// NewLink opens a link to the server of a connection string, such as [Stack.DatabaseURL].
func (s *Stack) NewLink(databaseURL string) (*Link, error) {
	address, err := url.Parse(databaseURL)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", Address(0))
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	link := &Link{ctx: ctx, target: address.Host}
	address.Host = listener.Addr().String()
	link.Env = "SEKALI_DATABASE_URL=" + address.String()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.onStop(func() error {
		cancel()
		return listener.Close()
	})
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go link.connect(client, link.opened.Add(1))
		}
	}()
	return link, nil
}

// Opened counts the connections that were made through the link.
func (l *Link) Opened() int { return int(l.opened.Load()) }

// SetLatency adds a delay to every round trip. Zero removes it.
func (l *Link) SetLatency(roundTrip time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.latency = roundTrip / 2
}

// Stall holds all traffic for a while, and returns at once. What was held then
// arrives, even if its sender has given up, so a commit can time out and land.
func (l *Link) Stall(d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stalledUntil = time.Now().Add(d)
}

// Silence makes the connections that are open now carry nothing for ever,
// without closing them. New connections work.
func (l *Link) Silence() { l.silenced.Store(l.opened.Load()) }

// StallAtBatch starts a stall just before the next batch that contains the
// text, and then closes the channel. The text is looked for among the
// batch's arguments. An empty one matches any batch of several statements.
func (l *Link) StallAtBatch(text string, d time.Duration) <-chan struct{} { return l.setTrap(text, d) }

// SilenceInBatch lets PostgreSQL run the next batch that contains the text, but
// withholds the message that commits it, and then closes the channel. That
// connection stays open and silent, so its session keeps the batch's locks.
func (l *Link) SilenceInBatch(text string) <-chan struct{} { return l.setTrap(text, 0) }

func (l *Link) setTrap(text string, stall time.Duration) <-chan struct{} {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.trap = &trap{text: []byte(text), stall: stall, sprung: make(chan struct{})}
	return l.trap.sprung
}

// packet is the bytes of one read. A packet without bytes is the sender's close.
type packet struct {
	data []byte
	due  time.Time
	// last silences the connection once the packet has arrived.
	last bool
}

// inspect springs the trap if the bytes are its batch, and says when they are due.
func (l *Link) inspect(data []byte) packet {
	l.mu.Lock()
	defer l.mu.Unlock()
	p := packet{data: data, due: time.Now().Add(l.latency)}
	t := l.trap
	if t == nil || !t.matches(data) {
		return p
	}
	if t.stall > 0 {
		l.stalledUntil = time.Now().Add(t.stall)
	} else {
		p.data, p.last = bytes.TrimSuffix(data, syncMessage), true
	}
	l.trap = nil
	close(t.sprung)
	return p
}

func (l *Link) stallLeft() time.Duration {
	l.mu.Lock()
	defer l.mu.Unlock()
	return time.Until(l.stalledUntil)
}

func (l *Link) connect(client net.Conn, number int64) {
	defer client.Close()
	server, err := new(net.Dialer).DialContext(l.ctx, "tcp", l.target)
	if err != nil {
		return
	}
	defer server.Close()
	var cut atomic.Bool
	carry := func(from, to net.Conn) {
		for p := range l.read(from) {
			for wait := max(time.Until(p.due), l.stallLeft()); wait > 0; wait = l.stallLeft() {
				time.Sleep(wait)
			}
			switch {
			case cut.Load() || number <= l.silenced.Load():
			case len(p.data) == 0:
				_ = to.(*net.TCPConn).CloseWrite() // A failure here or below ends the other direction's read too.
			default:
				cut.CompareAndSwap(false, p.last)
				_, _ = to.Write(p.data)
			}
		}
	}
	ctx, ended := context.WithCancel(l.ctx)
	go func() {
		defer ended()
		var directions sync.WaitGroup
		directions.Go(func() { carry(client, server) })
		directions.Go(func() { carry(server, client) })
		directions.Wait()
	}()
	<-ctx.Done()
}

// read takes bytes as soon as they are sent, as a network's buffers do.
func (l *Link) read(from net.Conn) <-chan packet {
	packets := make(chan packet, 256)
	go func() {
		defer close(packets)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			packets <- l.inspect(bytes.Clone(buffer[:n]))
			if err != nil {
				return
			}
		}
	}()
	return packets
}
