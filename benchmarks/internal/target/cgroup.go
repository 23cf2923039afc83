package target

import (
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Cgroup bounds all the memory of the processes in it: heap, mapped files, page cache and what the kernel holds for them.
type Cgroup struct {
	dir   string
	files cgroupFiles
}

type cgroupFiles struct{ limit, swapLimit, peak string }

var (
	cgroupV1 = cgroupFiles{limit: "memory.limit_in_bytes", swapLimit: "memory.memsw.limit_in_bytes", peak: "memory.max_usage_in_bytes"}
	cgroupV2 = cgroupFiles{limit: "memory.max", swapLimit: "memory.swap.max", peak: "memory.peak"}
)

// NewCgroup makes a cgroup in the folder parent. By default that is this process's own, whose limits then still hold.
func NewCgroup(parent string, limit int64) (_ *Cgroup, err error) {
	defer func() {
		if err != nil {
			err = fmt.Errorf("making a memory cgroup (--cgroup names a folder in which you may): %w", err)
		}
	}()
	if parent == "" {
		memberships, err := os.ReadFile("/proc/self/cgroup")
		if err != nil {
			return nil, err
		}
		parent = memoryCgroup(string(memberships))
	}
	c := &Cgroup{files: cgroupV1}
	if c.dir, err = os.MkdirTemp(parent, "gamay-benchmarks-"); err != nil {
		return nil, err
	}
	swapLimit := limit // version 1 counts memory and swap together
	if !c.has(c.files.limit) {
		c.files, swapLimit = cgroupV2, 0
	}
	if !c.has(c.files.limit) {
		return nil, errors.Join(fmt.Errorf("%s does not give its children the memory controller", parent), c.Close())
	}
	if err = c.set(c.files.limit, limit); err == nil && c.has(c.files.swapLimit) {
		err = c.set(c.files.swapLimit, swapLimit)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}

// memoryCgroup reads the lines ID:CONTROLLERS:PATH of /proc/self/cgroup.
func memoryCgroup(memberships string) string {
	dir := "/sys/fs/cgroup"
	for line := range strings.Lines(memberships) {
		switch fields := strings.SplitN(strings.TrimSpace(line), ":", 3); {
		case len(fields) == 3 && fields[1] == "memory":
			return filepath.Join("/sys/fs/cgroup/memory", fields[2])
		case len(fields) == 3 && fields[1] == "":
			dir = filepath.Join(dir, fields[2])
		}
	}
	return dir
}

func (c *Cgroup) has(file string) bool {
	_, err := os.Stat(filepath.Join(c.dir, file))
	return err == nil
}

func (c *Cgroup) set(file string, value int64) error {
	return os.WriteFile(filepath.Join(c.dir, file), strconv.AppendInt(nil, value, 10), 0)
}

// enclose returns a command that joins the cgroup before the program starts, so that it finds its limit there.
func (c *Cgroup) enclose(command []string) []string {
	return slices.Concat([]string{"/bin/sh", "-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(c.dir, "cgroup.procs")}, command)
}

// Peak returns the most bytes that were ever in use, or NaN if the kernel does not say.
func (c *Cgroup) Peak() float64 {
	text, _ := os.ReadFile(filepath.Join(c.dir, c.files.peak))
	if peak, err := strconv.ParseFloat(strings.TrimSpace(string(text)), 64); err == nil {
		return peak
	}
	return math.NaN()
}

// Close removes the cgroup, whose processes must have ended.
func (c *Cgroup) Close() error { return os.Remove(c.dir) }
