package ports

// Confinement says how much of a [Sandbox] the system enforces.
type Confinement string

// The levels of confinement.
const (
	// ConfinementFull masks hidden and protected paths exactly, and gives the
	// command a loopback and a process table of its own.
	ConfinementFull Confinement = "full"
	// ConfinementPartial guards contents but not names, modes or times. There is
	// no loopback, and a folder above a hidden or protected path gains and loses no entries.
	ConfinementPartial Confinement = "partial"
	// ConfinementNone is full access as the owner.
	ConfinementNone Confinement = "none"
)

// Sandbox is all that a confined command can reach, beside its Dir (to read),
// its private folders, /proc and harmless devices. Paths are absolute and name
// files or folders. The longest path that covers a file decides; for one path
// in several lists, Hidden comes before Protected, Writes and Reads.
type Sandbox struct {
	// Reads can be read and run. Links in them are followed; missing ones are skipped.
	Reads []string
	// ExactReads are for paths that someone could replace by a link: a missing
	// one, or a link in one, is [ErrCannotConfine].
	ExactReads []string
	// Writes can be changed too. A missing one, or a link in one or in Dir, is [ErrCannotConfine].
	Writes []string
	// Draft, when set, makes its whole folder writable, with every change going to the draft. Writes that
	// lie in that folder are still changed in place. A folder that was there before cannot be renamed (EXDEV).
	// It must come from the same [Drafter]. If it cannot be mounted, the error is [ErrNoDraft] too.
	Draft FolderDraft
	// Throwaway are readable folders that the command can also change, for itself and for this run alone. It may
	// miss what others do in them meanwhile. One that is missing, or cannot have a draft, stays as it would be.
	Throwaway []string
	// Protected lie in what can be changed, and can only be read; Hidden cannot even be read.
	// Neither can be moved, alone or with a folder above it. No link in them is
	// followed, and missing ones are skipped.
	Protected, Hidden []string
	// Network admits the machine's IP network, its loopback included.
	Network bool
	// Gateway is for a command without Network. Below the full level it is [ErrCannotConfine].
	Gateway *Gateway
	// Opened, when set, is called after the command has exited, for each hidden file that it opened. It needs the full level.
	Opened func(hidden string)
}
