package process

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/hostkeep/hostkeep/ports"
)

// candidateNames does not follow PATHEXT, whose other entries need a script host.
func candidateNames(path string) []string {
	if executable(path) {
		return []string{path}
	}
	return []string{path + ".com", path + ".exe", path + ".bat", path + ".cmd"}
}

func executable(path string) bool {
	return slices.Contains([]string{".com", ".exe", ".bat", ".cmd"}, strings.ToLower(filepath.Ext(path)))
}

// batch is true of all but the extensions that are known to be safe, since Windows also runs "x.bat." and "x.bat " through cmd.exe.
func batch(path string) bool {
	extension := strings.ToLower(filepath.Ext(path))
	return extension != ".exe" && extension != ".com"
}

// unwrap replaces npm.cmd and npx.cmd by the node command that they would run.
func (p *processes) unwrap(program ports.Program, avoid []string) ports.Program {
	program.Batch = batch(program.Path)
	folder, file := filepath.Split(program.Path)
	name := strings.TrimSuffix(strings.ToLower(file), ".cmd")
	if name != "npm" && name != "npx" {
		return program
	}
	script := filepath.Join(folder, "node_modules", "npm", "bin", name+"-cli.js")
	if _, err := os.Stat(script); err != nil {
		return program
	}
	node, beside := programAt(filepath.Join(folder, "node.exe"))
	if !beside {
		var err error
		if node, err = p.Find("node.exe", avoid); err != nil {
			return program
		}
	}
	node.Leading = []string{script}
	return node
}

func commandLine(program ports.Program, arguments []string) ([]string, error) {
	argv := program.Argv(arguments)
	if !batch(program.Path) {
		return argv, nil
	}
	// No quoting makes these plain text for cmd.exe, and for the batch file after it.
	const active = "\"%!^&|<>\r\n"
	for _, argument := range argv {
		if strings.ContainsAny(argument, active) {
			return nil, ports.ErrBatchArgument
		}
	}
	// cmd.exe strips the first and last quote of a line that has more than two.
	needsQuotes := func(argument string) bool { return argument == "" || strings.ContainsAny(argument, " \t") }
	if strings.Contains(program.Path, " ") && slices.ContainsFunc(argv[1:], needsQuotes) {
		return nil, ports.ErrBatchArgument
	}
	return argv, nil
}
