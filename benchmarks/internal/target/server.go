package target

import (
	"context"
	"errors"
	"fmt"
	"math"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// BuildGamay compiles the checkout that holds the working folder.
func BuildGamay(ctx context.Context, binary string) error {
	command := exec.CommandContext(ctx, "go", "build", "-o", binary, "github.com/gamaydb/gamay/cmd/gamay")
	command.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("building gamay (run this in its checkout, or give --binary): %w\n%s", err, output)
	}
	return nil
}

// Server is `gamay serve` on a free loopback port. Its data and its log lie in a folder that outlasts it.
type Server struct {
	*API
	binary, dir string
	flags       []string
	cgroup      *Cgroup

	process *exec.Cmd
	exited  chan struct{}
}

// StartServer starts a server, and waits until it answers queries.
func StartServer(ctx context.Context, binary, dir string, flags []string) (*Server, error) {
	s := &Server{binary: binary, dir: dir, flags: flags}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return nil, err
	}
	return s, s.start(ctx)
}

// ServerName is the name of every Server.
const ServerName = "gamay"

func (s *Server) Name() string { return ServerName }

func (s *Server) Version() string {
	output, _ := exec.Command(s.binary, "version").Output() // it has run before, as the server
	return strings.TrimSpace(strings.TrimPrefix(string(output), "gamay version"))
}

// logPath names the log of the latest start.
func (s *Server) logPath() string { return filepath.Join(s.dir, "server.log") }

func (s *Server) start(ctx context.Context) error {
	log, err := os.Create(s.logPath())
	if err != nil {
		return err
	}
	defer log.Close()
	arguments := slices.Concat([]string{s.binary, "serve", "--data-dir", filepath.Join(s.dir, "data"),
		"--listen", "127.0.0.1:0", "--log-level", "info", "--log-format", "text"}, s.flags)
	if s.cgroup != nil {
		arguments = s.cgroup.enclose(arguments)
	}
	process, exited := exec.Command(arguments[0], arguments[1:]...), make(chan struct{})
	process.Stdout, process.Stderr, process.SysProcAttr = log, log, childAttributes()
	if err := process.Start(); err != nil {
		return err
	}
	s.process, s.exited = process, exited
	go func() {
		_ = process.Wait() // Crashed reads the outcome
		close(exited)
	}()
	err = Await(ctx, 10*time.Millisecond, func() error {
		if s.Crashed() != nil {
			return nil
		}
		return s.connect(ctx)
	})
	if err = errors.Join(err, s.Crashed()); err != nil {
		s.Close()
	}
	return err
}

var listening = regexp.MustCompile(`msg=listening address=(\S+) `)

func (s *Server) connect(ctx context.Context) (err error) {
	log, _ := os.ReadFile(s.logPath())
	found := listening.FindSubmatch(log)
	if found == nil {
		return fmt.Errorf("gamay serve does not listen: see %s", s.logPath())
	}
	if s.API, err = NewAPI(string(found[1]), ""); err != nil {
		return err
	}
	if _, err = s.control(ctx, http.MethodGet, "/health"); err != nil {
		s.API.Close()
	}
	return err
}

// RestartWith restarts the server with further flags, which it keeps.
func (s *Server) RestartWith(ctx context.Context, flags ...string) error {
	s.flags = slices.Concat(s.flags, flags)
	return s.Restart(ctx)
}

// Crashed returns an error if the process has ended by itself.
func (s *Server) Crashed() error {
	select {
	case <-s.exited:
		log, _ := os.ReadFile(s.logPath())
		return fmt.Errorf("gamay serve has ended (%s). %s ends with:\n%s", s.process.ProcessState, s.logPath(), log[max(0, len(log)-1000):])
	default:
		return nil
	}
}

// Close stops the process. It returns an error if that had crashed.
func (s *Server) Close() error {
	if s.process == nil {
		return nil
	}
	if s.API != nil {
		s.API.Close()
	}
	err := s.Crashed()
	_ = s.process.Process.Signal(syscall.SIGTERM) // it may have exited
	select {
	case <-s.exited:
	case <-time.After(time.Minute):
		err = errors.Join(errors.New("gamay serve was killed, a minute after SIGTERM"), s.process.Process.Kill())
		<-s.exited
	}
	s.process, s.exited = nil, nil
	return err
}

// Restart starts a new process on the same data.
func (s *Server) Restart(ctx context.Context) error {
	if err := s.Close(); err != nil {
		return err
	}
	return s.start(ctx)
}

func (s *Server) RestartCold(ctx context.Context) error { return s.restartWithout(ctx, s.dir) }

// RestartWithin starts a new process in a cgroup. A cached page counts against whoever read it first, so the data and
// the binary are evicted, or else the server would have them for free.
func (s *Server) RestartWithin(ctx context.Context, cgroup *Cgroup) error {
	s.cgroup = cgroup
	return s.restartWithout(ctx, s.dir, s.binary)
}

func (s *Server) restartWithout(ctx context.Context, cached ...string) error {
	err := s.Close()
	for _, path := range cached {
		err = errors.Join(err, evict(path))
	}
	if err != nil {
		return err
	}
	return s.start(ctx)
}

// Memory is in bytes.
type Memory struct {
	// Resident is Anonymous plus the pages of mapped files.
	Resident, Anonymous, PeakResident float64
	// Heap is in spans that hold objects, whether those are alive or not yet collected.
	Heap float64
}

// ProcessMemory asks Linux alone, so it costs the server nothing, and leaves Heap out.
func (s *Server) ProcessMemory() (Memory, error) {
	if err := s.Crashed(); err != nil {
		return Memory{}, err
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", s.process.Process.Pid))
	if err != nil {
		return Memory{}, fmt.Errorf("measuring memory needs Linux: %w", err)
	}
	return Memory{
		Resident:     1024 * numberAfter(status, "VmRSS:"),
		Anonymous:    1024 * numberAfter(status, "RssAnon:"),
		PeakResident: 1024 * numberAfter(status, "VmHWM:"),
	}, nil
}

// Memory asks Linux, and then the server.
func (s *Server) Memory(ctx context.Context) (Memory, error) {
	memory, err := s.ProcessMemory()
	if err != nil {
		return memory, err
	}
	metrics, err := s.control(ctx, http.MethodGet, "/metrics")
	memory.Heap = numberAfter(metrics, "go_memstats_heap_inuse_bytes")
	return memory, err
}

// numberAfter finds the line whose first word is name, and returns its second. That is NaN if there is none.
func numberAfter(text []byte, name string) float64 {
	for line := range strings.Lines(string(text)) {
		if words := strings.Fields(line); len(words) > 1 && words[0] == name {
			if number, err := strconv.ParseFloat(words[1], 64); err == nil {
				return number
			}
		}
	}
	return math.NaN()
}
