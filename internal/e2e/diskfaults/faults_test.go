package diskfaults

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/gamaydb/gamay/internal/testkit/apitest"
	"github.com/gamaydb/gamay/internal/testkit/vfstest"
	"github.com/gamaydb/gamay/internal/vfs"
)

func stride(t *testing.T) int {
	n, err := strconv.Atoi(cmp.Or(os.Getenv("GAMAY_FAULT_STRIDE"), "197"))
	if err != nil || n < 1 {
		t.Fatal("GAMAY_FAULT_STRIDE is not a positive number")
	}
	return n
}

// runAll runs trials side by side, since they mostly wait, and logs how they came out.
func runAll(t *testing.T, count, atOnce int, run func(t *testing.T, i int) (outcome string)) {
	var mu sync.Mutex
	outcomes := map[string]int{}
	var trials errgroup.Group
	trials.SetLimit(atOnce)
	for i := range count {
		trials.Go(func() error {
			t.Run(strconv.Itoa(i), func(t *testing.T) {
				outcome := run(t, i)
				mu.Lock()
				defer mu.Unlock()
				outcomes[outcome]++
			})
			return nil
		})
	}
	_ = trials.Wait() // they fail the test themselves
	t.Logf("%s, %d trials: %v", t.Name(), count, outcomes)
}

// countOps returns the number of operations in a pass without faults. It varies a little with timing.
func countOps(t *testing.T) int {
	fsys := vfstest.New()
	trial := newTrial(t, filepath.Join(t.TempDir(), "data"), fsys)
	trial.play(0)
	defer trial.node.Stop()
	return fsys.Ops()
}

func TestEachOperationFails(t *testing.T) {
	t.Parallel()
	ops, stride := countOps(t), stride(t)
	var kinds sync.WaitGroup
	defer kinds.Wait()
	for offset, kind := range []struct {
		name  string
		cause error
		hook  func(*fault, vfstest.Op) error
	}{
		{"once", syscall.EIO, func(f *fault, _ vfstest.Op) error { f.end(); return syscall.EIO }},
		{"with all after it", syscall.EIO, func(*fault, vfstest.Op) error { return syscall.EIO }},
		{"as the disk fills", syscall.ENOSPC, func(_ *fault, op vfstest.Op) error { return vfstest.DiskFull(op) }},
	} {
		kinds.Go(func() {
			t.Run(kind.name, func(t *testing.T) {
				runAll(t, ops/stride, 6, func(t *testing.T, i int) string { return failAt(t, 1+i*stride+offset*stride/3, kind.cause, kind.hook) })
			})
		})
	}
}

// failAt plays the scenario with a fault from the nth operation on. What it acknowledged must also outlast a power cut.
func failAt(t *testing.T, n int, cause error, hook func(*fault, vfstest.Op) error) (outcome string) {
	fsys := vfstest.New()
	trial := newTrial(t, filepath.Join(t.TempDir(), "data"), fsys)
	trial.fault.cause = cause
	began := trial.fault.simulate(fsys, n, func(op vfstest.Op) error { return hook(trial.fault, op) })
	trial.play(0)
	fsys.Inject(nil)
	if !began() {
		return "not reached"
	}
	resume(t, wreck{fsys.CrashCopy(t, trial.dir), len(scenario), ""})
	trial.expectNoLitter()
	return trial.outcome
}

// A wreck is a data folder as a crash left it, during a step.
type wreck struct {
	dir    string
	step   int
	backup string
}

// resume starts a node on a wreck, and takes it through the rest of the scenario.
func resume(t *testing.T, w wreck) (outcome string) {
	trial := newTrial(t, w.dir, vfstest.New())
	if err := trial.restart(); err != nil {
		t.Fatal(err)
	}
	defer func() { trial.node.Stop() }()
	trial.backup, outcome = w.backup, "the step was repeated"
	if w.step < len(scenario) {
		s := scenario[w.step]
		t.Log("the crash came during: ", s.name)
		apitest.Eventually(t, func() error {
			got := fmt.Sprint(trial.look(s.before, s.after))
			if got != fmt.Sprint(s.before) && got != fmt.Sprint(s.after) {
				return fmt.Errorf("the tables hold %s, want %v or %v", got, s.before, s.after)
			}
			if s.once && got == fmt.Sprint(s.after) {
				w.step, outcome = w.step+1, "the step had taken effect"
			}
			return nil
		})
	}
	trial.play(w.step)
	trial.expectNoLitter()
	return outcome
}

func TestCrashAtEachOperation(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*vfstest.FS, testing.TB, string) string{
		"power cut": (*vfstest.FS).CrashCopy, "kill": (*vfstest.FS).KillCopy,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var mu sync.Mutex
			var wrecks []wreck
			fsys, stride, seen, now := vfstest.New(), stride(t), 0, wreck{}
			trial := newTrial(t, t.TempDir(), fsys)
			trial.beginning = func(step int) {
				mu.Lock()
				defer mu.Unlock()
				now = wreck{step: step, backup: trial.backup}
			}
			fsys.Inject(func(vfstest.Op) error {
				mu.Lock()
				defer mu.Unlock()
				seen++
				if seen%stride == 0 {
					wrecks = append(wrecks, wreck{leave(fsys, t, trial.dir), now.step, now.backup})
				}
				return nil
			})
			trial.play(0)
			trial.node.Stop()
			runAll(t, len(wrecks), 2, func(t *testing.T, i int) string { return resume(t, wrecks[i]) })
		})
	}
}

// TestDiskIsFullBeforeEachStep fills each small disk that it is given, and leaves one more page free on each.
// Without any, it simulates one, before a sample of the steps.
func TestDiskIsFullBeforeEachStep(t *testing.T) {
	t.Parallel()
	disks := filepath.SplitList(os.Getenv("GAMAY_SMALL_DISKS"))
	runAll(t, max(1, len(disks)), -1, func(t *testing.T, i int) string {
		simulated := vfstest.New()
		trial := newTrial(t, t.TempDir(), simulated)
		if len(disks) > 0 {
			trial.dir, trial.fs = filepath.Join(disks[i], "data"), vfs.OS
			t.Cleanup(func() { _ = os.RemoveAll(trial.dir) }) // the next run would fail
		}
		trial.fault.cause = syscall.ENOSPC
		outcomes := map[string]int{}
		trial.beginning = func(step int) {
			trial.fault.end()
			if step > 0 {
				outcomes[trial.outcome]++
				if s := scenario[step-1]; s.makesRoom && len(disks) > 0 && trial.outcome != unnoticed {
					t.Errorf("on a full disk, one cannot %s", s.name)
				}
			}
			switch trial.outcome = unnoticed; {
			case step == len(scenario):
			case len(disks) > 0:
				trial.fault.fill(t, disks[i], i)
			case scenario[step].name == "restart":
				trial.fault.simulate(simulated, 1, vfstest.DiskFull)
			}
		}
		trial.play(0)
		trial.expectNoLitter()
		t.Logf("steps with %d pages free: %v", i, outcomes)
		return "completed"
	})
}
