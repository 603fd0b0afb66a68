// Package ntfs implements ports.FileSystem on Windows.
//
// Every folder from the drive down is pinned: held by a handle that keeps other
// programs from renaming or deleting it. Each name is opened relative to its
// parent's handle, as itself even if it is a junction or symbolic link. Windows
// is then asked where the new handle really lies, and one that lies anywhere but
// directly in the parent is closed unused.
//
// Pins block the owner's own renames too, so hold a root for one operation only.
//
// Read handle.go (opening and describing one handle), root.go and folder.go first. Each other file is one operation.
package ntfs
