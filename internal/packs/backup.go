package packs

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
)

const (
	backupFormat = 1
	contentsName = "backup.yaml"
	configName   = "config.yaml"
	packsFolder  = "packs/"

	maxContentsBytes = 1 << 20
)

// backupLimits allow as much as one more pack for the configuration and the list of contents.
var backupLimits = sizeLimits{"backup", (maxPacks + 1) * maxBytes, (maxPacks + 1) * maxFiles}

// Backup is what an owner carries to another machine. It has no place for what was accepted, approved or granted.
type Backup struct {
	// Config is the configuration file as it was written.
	Config []byte
	Packs  []Candidate
}

// contents is a backup's backup.yaml.
type contents struct {
	Format int                    `yaml:"format"`
	Packs  map[string]backupEntry `yaml:"packs"`
}

type backupEntry struct {
	Enabled bool   `yaml:"enabled"`
	Source  string `yaml:"source,omitempty"`
}

// BackedUp returns the packs that a backup holds: the installed ones, and the built-in
// ones that the owner enabled. There are none while the module is off.
func (l *Library) BackedUp() (all []Candidate, err error) {
	listed, err := l.List()
	if errors.Is(err, ErrOff) {
		return nil, nil
	}
	for _, found := range listed {
		switch {
		case found.Pack == nil:
			return nil, found.Err
		case found.State != Disabled:
			all = append(all, Candidate{found.Pack, found.Source, Enabled})
		case !found.Pack.BuiltIn:
			all = append(all, Candidate{found.Pack, found.Source, Disabled})
		}
	}
	return all, err
}

// Zip returns the backup as a plain zip, dated now.
func (b Backup) Zip(now time.Time) ([]byte, error) {
	listed, files := contents{backupFormat, map[string]backupEntry{}}, Files{configName: b.Config}
	for _, c := range b.Packs {
		listed.Packs[c.Pack.ID] = backupEntry{c.State == Enabled, c.Source}
		for name, content := range c.Pack.files {
			if !c.Pack.BuiltIn {
				files[packsFolder+c.Pack.ID+"/"+name] = content
			}
		}
	}
	var err error
	if files[contentsName], err = yaml.Marshal(listed); err != nil {
		return nil, err
	}
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for _, name := range slices.Sorted(maps.Keys(files)) {
		header := &zip.FileHeader{Name: name, Method: zip.Deflate, Modified: now}
		header.SetMode(0o600)
		member, err := archive.CreateHeader(header)
		if err == nil {
			_, err = member.Write(files[name])
		}
		if err != nil {
			return nil, err
		}
	}
	err = archive.Close()
	return out.Bytes(), err
}

// ReadBackup checks each of a backup's packs as if it were new. The configuration is the caller's to check.
func ReadBackup(ctx context.Context, file io.ReaderAt, size int64) (Backup, error) {
	found := newCollector(backupLimits)
	if _, err := found.unpack(ctx, file, size); err != nil {
		return Backup{}, err
	}
	backup, err := parseBackup(found.files)
	if err != nil {
		return Backup{}, backupLimits.refuse(refusal.InvalidArgument, "%s", quote.Name(err.Error()))
	}
	return backup, nil
}

func parseBackup(files Files) (backup Backup, err error) {
	if files[contentsName] == nil || files[configName] == nil {
		return backup, fmt.Errorf("it lacks %s or %s, so hostkeep backup did not make it", contentsName, configName)
	}
	var listed contents
	if len(files[contentsName]) > maxContentsBytes || yaml.Unmarshal(files[contentsName], &listed) != nil || listed.Format < 1 {
		return backup, fmt.Errorf("%s is damaged, or is not as hostkeep backup wrote it", contentsName)
	} else if listed.Format > backupFormat {
		return backup, errors.New("a newer Hostkeep made it; update this one first")
	}
	folders := map[string]Files{}
	for id := range listed.Packs {
		folders[id] = Files{}
	}
	for _, path := range slices.Sorted(maps.Keys(files)) {
		rest, below := strings.CutPrefix(path, packsFolder)
		if id, name, _ := strings.Cut(rest, "/"); below && folders[id] != nil {
			folders[id][name] = files[path]
		} else if path != contentsName && path != configName {
			return backup, fmt.Errorf("%.200s belongs to no pack that %s lists", path, contentsName)
		}
	}
	backup.Config = files[configName]
	for _, id := range slices.Sorted(maps.Keys(folders)) {
		c := Candidate{Pack: builtIn()[id], Source: listed.Packs[id].Source, State: Disabled}
		if listed.Packs[id].Enabled {
			c.State = Enabled
		}
		if c.Pack == nil || len(folders[id]) > 0 {
			if c.Pack, err = newPack(id, folders[id]); err == nil {
				err = c.Pack.checkNotBuiltInID()
			}
			if err != nil {
				return backup, fmt.Errorf("%s%.40s: %s", packsFolder, id, refusal.From(err).Message)
			}
		}
		backup.Packs = append(backup.Packs, c)
	}
	return backup, nil
}
