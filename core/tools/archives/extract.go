package archives

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/hostkeep/hostkeep/core"
	"github.com/hostkeep/hostkeep/core/change"
	"github.com/hostkeep/hostkeep/core/internal/pattern"
	"github.com/hostkeep/hostkeep/core/project"
	"github.com/hostkeep/hostkeep/core/refusal"
	"github.com/hostkeep/hostkeep/internal/core/archive"
	"github.com/hostkeep/hostkeep/internal/core/hostpath"
	"github.com/hostkeep/hostkeep/internal/core/text"
	"github.com/hostkeep/hostkeep/internal/lib/quote"
	"github.com/hostkeep/hostkeep/ports"
)

const (
	maxEntryName = 4096
	// finderFolder holds a binary twin of each file, with its attributes, which a search for *.csv would find too.
	finderFolder = "__MACOSX/"
)

type extractArgs struct {
	Path      string   `arg:"path,required"`
	To        string   `arg:"to,required" help:"Folder to make or merge into."`
	Overwrite bool     `arg:"overwrite"`
	Exclude   []string `arg:"exclude" help:"Entries to skip, as in .gitignore."`
	Encoding  string   `arg:"encoding" help:"Of names, if not UTF-8."`
}

func extractArchive() core.Tool {
	return core.SlowChanger(core.Spec{
		Name:        "extract_archive",
		Description: "Unpack a zip, tar, tar.gz or tar.zst, all or nothing.",
		Hints:       core.Hints{Destructive: true},
	}, prepareExtraction)
}

// extraction is an archive that was read to its end and found sound.
type extraction struct {
	source
	to        project.Path
	overwrite bool
	exclude   pattern.List

	room    archive.Allowance
	members []member
	// made has every path that the members make, and the hash of those that are files.
	made       map[project.Path]string
	skipped    int
	fromFinder bool
}

// member is an entry that will be written.
type member struct {
	// index is its position in the archive.
	index   int
	path    project.Path
	kind    ports.Kind
	mode    fs.FileMode
	content change.Content
}

func prepareExtraction(ctx context.Context, call *core.Call, args extractArgs) (core.Fill, error) {
	x := &extraction{overwrite: args.Overwrite, made: map[project.Path]string{}}
	x.room.Limit = call.Limits.UnpackedBytes
	var err error
	if x.source, err = newSource(call, args.Path, args.Encoding); err != nil {
		return nil, err
	}
	if x.to, err = call.Tree(args.To); err != nil {
		return nil, err
	}
	if x.exclude, err = parseExclusions(args.Exclude); err != nil {
		return nil, err
	}
	if err := x.checkSizes(ctx); err != nil {
		return nil, err
	}
	if err := x.scan(ctx); err != nil {
		return nil, err
	}
	return func(plan *change.Plan) (core.Answer, error) { return x.answer(), x.fill(ctx, plan) }, nil
}

func parseExclusions(lines []string) (rules pattern.List, err error) {
	const maxPatterns, maxPatternBytes = 100, 1024
	if len(lines) > maxPatterns || slices.ContainsFunc(lines, func(line string) bool { return len(line) > maxPatternBytes }) {
		return nil, refusal.New(refusal.InvalidArgument,
			"exclude takes %d patterns of %d bytes at most; use wildcards", maxPatterns, maxPatternBytes)
	}
	if rules, err = pattern.ParseFolded(lines); err != nil {
		return nil, refusal.New(refusal.InvalidArgument, "exclude: %v", err)
	}
	return rules, nil
}

// checkSizes adds up the sizes first if that takes no decompressing, so that a bomb of many middling files is refused at once too.
func (x *extraction) checkSizes(ctx context.Context) error {
	room := archive.Allowance{Limit: x.limit}
	for found, err := range x.entries(ctx) {
		if err != nil || found.Solid {
			break // scan meets the same error
		}
		if len(found.Name) > maxEntryName || x.excludes(found) {
			continue
		}
		if err := room.Spend(found.Name, found.Size); err != nil {
			return err
		}
	}
	return nil
}

// scan reads the whole archive, and lists the members with their hashes.
func (x *extraction) scan(ctx context.Context) error {
	index := 0
	for found, err := range x.entries(ctx) {
		if err != nil {
			return err
		}
		if err := x.add(found, index); err != nil {
			return blame(cmp.Or(x.hiddenPart(found), found.Name), err)
		}
		index++
	}
	return nil
}

// add makes an entry a member, passes over it, or refuses it.
func (x *extraction) add(found archive.Entry, index int) error {
	if len(found.Name) > maxEntryName {
		return refusal.New(refusal.InvalidPath, "its name is longer than %d bytes", maxEntryName)
	}
	if strings.HasPrefix(found.Name, finderFolder) {
		x.fromFinder = true
		return nil
	}
	if x.excludes(found) {
		x.skipped++
		return nil
	}
	if x.hiddenPart(found) != "" {
		return refusal.New(refusal.Hidden, "the project hides it, wherever it would land")
	}
	path, err := x.admit(found)
	if err != nil || path == x.to {
		return err
	}
	// The owner must be able to read and undo what is written, and nothing gets setuid.
	next := member{index: index, path: path, kind: found.Kind, mode: found.Mode | 0o600}
	if found.Kind == ports.RegularFile {
		if next.content, err = measure(found); err != nil {
			return err
		}
	}
	if earlier, twice := x.made[path]; twice && earlier == next.content.SHA256 {
		return nil
	} else if twice {
		return refusal.New(refusal.Exists, "the archive has two different entries of that name")
	}
	x.made[path] = next.content.SHA256
	x.members = append(x.members, next)
	return nil
}

// excludes reports whether exclude matches the entry, or a folder above it.
func (x *extraction) excludes(found archive.Entry) bool {
	name := strings.Trim(strings.TrimPrefix(found.Name, "./"), "/")
	return len(x.exclude) > 0 && name != "" && x.exclude.Covers(hostpath.Fold(name), found.Kind == ports.Directory)
}

// admit says where an entry goes. It refuses what it can without reading the entry; the plan checks the path again.
func (x *extraction) admit(found archive.Entry) (project.Path, error) {
	switch found.Kind {
	case ports.Link:
		return project.Top, refusal.New(refusal.LinkRefused, "it is a link, and links are not extracted")
	case ports.Special:
		return project.Top, refusal.New(refusal.NotAFile,
			"it is a pipe, a device or the like, and only files and folders are extracted")
	}
	name := found.Name
	if found.Kind == ports.Directory && name == "/" {
		// Some tools store the archive's own top like that.
		name = ""
	}
	if strings.HasPrefix(name, "/") || len(name) > 2 && name[1:3] == ":/" || strings.Contains("/"+name+"/", "/../") {
		return project.Top, refusal.New(refusal.InvalidPath, "it would land outside the folder that it is extracted to")
	}
	path, err := x.project.Parse(name)
	if err == nil {
		// Together they may be too long or too deep.
		path, err = x.project.Parse(string(x.to.Join(string(path))))
	}
	if err != nil {
		return project.Top, err
	}
	if found.Kind == ports.RegularFile {
		if path == x.to {
			return project.Top, refusal.New(refusal.InvalidPath, "it is a file with no name")
		}
		if err := x.project.CheckWritable(path, found.Kind); err != nil {
			return project.Top, err
		}
	}
	return path, x.reserve(path, found.Size)
}

// reserve counts an entry against the limits, and the folders that a name only implies, since one name can imply hundreds.
func (x *extraction) reserve(path project.Path, size int64) error {
	for above, _ := path.Split(); len(above) > len(x.to); above, _ = above.Split() {
		if _, known := x.made[above]; known {
			break
		}
		x.made[above] = ""
		if err := x.room.Spend(string(above), 0); err != nil {
			return err
		}
	}
	return x.room.Spend(string(path), size)
}

func measure(found archive.Entry) (change.Content, error) {
	content, err := found.Open()
	if err != nil {
		return change.Content{}, err
	}
	defer content.Close()
	return change.Measure(content)
}

func (x *extraction) fill(ctx context.Context, plan *change.Plan) error {
	plan.Summary = fmt.Sprintf("extract %s to %s", x.path, x.to)
	again := &replay{source: x.source}
	plan.Hold(again)
	if len(x.members) == 0 {
		return nil
	}
	if err := plan.Folder(x.to, 0o777); err != nil {
		return err
	}
	for _, m := range x.members {
		m.content.Open = func() (io.ReadCloser, error) { return again.open(ctx, m.index) }
		if err := m.put(plan, x.overwrite); err != nil {
			return blame(string(m.path.Below(x.to)), err)
		}
	}
	return nil
}

func (m member) put(plan *change.Plan, overwrite bool) error {
	if m.kind == ports.Directory {
		// A folder's own mode is not kept: zips made on Windows give it no search bit.
		return plan.Folder(m.path, 0o777)
	}
	target, err := plan.File(m.path, overwrite)
	if err != nil {
		return err
	}
	return target.Put(m.content, m.mode)
}

func (x *extraction) answer() core.Answer {
	files, bytes := 0, int64(0)
	for _, m := range x.members {
		if m.kind == ports.RegularFile {
			files++
			bytes += m.content.Size
		}
	}
	answer := core.Answer{}.With("files", strconv.Itoa(files)).With("bytes", strconv.FormatInt(bytes, 10))
	if x.skipped > 0 {
		answer = answer.Note("entries that exclude skipped: %d", x.skipped)
	} else if len(x.members) == 0 {
		answer = answer.Note("the archive is empty")
	}
	if x.fromFinder {
		answer = answer.Note("left out %s, where Finder keeps the files' attributes", finderFolder)
	}
	return x.withEncodingNote(answer)
}

// blame names the entry that stopped an extraction, and says if exclude would help.
func blame(name string, err error) error {
	refused, ok := errors.AsType[*refusal.Error](err)
	if !ok {
		return err
	}
	advice := ""
	if refusal.Is(err, refusal.Hidden, refusal.Protected, refusal.LinkRefused, refusal.NotAFile, refusal.InvalidPath, refusal.Exists) {
		advice = "; exclude can skip the entry"
	}
	name = quote.Name(text.Cut(name, 300))
	return refusal.New(refused.Code, "nothing was extracted, because of the entry %s: %s%s", name, refused.Message, advice)
}
