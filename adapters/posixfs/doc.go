// Package posixfs reaches folders and files by descriptor on Linux and macOS.
// Every system call names one entry relative to a held folder and follows no
// link, so renaming a folder or swapping it for a link cannot redirect a call.
//
// folder.go reads and change.go writes, through the system calls of descriptor.go and system_*.go.
// permissions.go and attributes.go keep what a replaced file had; the other files are the optional abilities.
package posixfs
