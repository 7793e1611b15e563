package boltfile

import (
	"encoding/binary"
	"errors"
	"fmt"
	"os"

	bolt "go.etcd.io/bbolt"
)

// This is bbolt's layout, from its package internal/common. Numbers are in the machine's own byte order.
const (
	// A page starts with its id, its flags, its count of elements, and its count of overflow pages.
	flagsAt, countAt, overflowAt, headerBytes = 8, 10, 12, 16

	branchPage, leafPage, freelistPage = 0x01, 0x02, 0x10

	// A meta page names the page of the root bucket and that of the freelist.
	rootAt, freelistAt, transactionAt = headerBytes + 16, headerBytes + 32, headerBytes + 48

	// A branch's element has its key's offset and length, and its child's page.
	elementBytes, branchKeyLengthAt, childAt = 16, 4, 8
	// A leaf's element has its flags, its key's offset and length, and its value's length. The value follows the key.
	keyOffsetAt, keyLengthAt, valueLengthAt = 4, 8, 12

	// A bucket's value starts with its root page and its sequence. With no root page, a leaf follows in place.
	bucketElement, bucketBytes = 0x01, 16
)

var native = binary.NativeEndian

// pages walks a file's tree. bbolt trusts every page's counts and links, even in Tx.Check,
// so one flipped bit can have it loop or allocate without end.
type pages struct {
	file *os.File
	size uint64
	seen []bool // by page id
}

func checkPages(tx *bolt.Tx) error {
	file, err := os.Open(tx.DB().Path())
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if tx.Size() > info.Size() {
		return errors.New("it is cut short")
	}
	p := pages{file: file, size: uint64(tx.DB().Info().PageSize)}
	p.seen = make([]bool, uint64(tx.Size())/p.size)
	meta := make([]byte, transactionAt+8)
	if _, err := file.ReadAt(meta, int64(uint64(tx.ID())%2*p.size)); err != nil {
		return err
	}
	if err := p.checkFreelist(native.Uint64(meta[freelistAt:])); err != nil {
		return err
	}
	return p.checkTree(native.Uint64(meta[rootAt:]))
}

// claim marks a page and its overflow pages as used. It refuses any that are outside the file, or already in use.
func (p *pages) claim(id, overflow uint64) error {
	if id < 2 || id >= uint64(len(p.seen)) || id+overflow >= uint64(len(p.seen)) {
		return fmt.Errorf("page %d runs outside the file", id)
	}
	for i := id; i <= id+overflow; i++ {
		if p.seen[i] {
			return fmt.Errorf("page %d is used twice", i)
		}
		p.seen[i] = true
	}
	return nil
}

// read claims a page, and returns it with its overflow pages.
func (p *pages) read(id uint64) ([]byte, error) {
	page := make([]byte, p.size)
	if id < uint64(len(p.seen)) {
		if _, err := p.file.ReadAt(page, int64(id*p.size)); err != nil {
			return nil, err
		}
	}
	overflow := uint64(native.Uint32(page[overflowAt:]))
	if err := p.claim(id, overflow); err != nil || overflow == 0 {
		return page, err
	}
	page = make([]byte, (1+overflow)*p.size)
	_, err := p.file.ReadAt(page, int64(id*p.size))
	return page, err
}

func (p *pages) checkFreelist(id uint64) error {
	page, err := p.read(id)
	if err != nil {
		return err
	}
	ids, count := page[headerBytes:], uint64(native.Uint16(page[countAt:]))
	if count == 0xFFFF { // A longer list has its count as its first element.
		ids, count = ids[8:], native.Uint64(ids)
	}
	if native.Uint64(page) != id || native.Uint16(page[flagsAt:]) != freelistPage || count > uint64(len(ids)/8) {
		return errors.New("its list of free pages cannot be read")
	}
	for i := uint64(0); i < count && err == nil; i++ {
		err = p.claim(native.Uint64(ids[8*i:]), 0)
	}
	return err
}

// checkTree panics on a key or a value that runs outside its page. Its caller can recover from that,
// as it could not from a fault on the goroutine of Tx.Check.
func (p *pages) checkTree(id uint64) error {
	page, err := p.read(id)
	if err != nil {
		return err
	}
	flags := native.Uint16(page[flagsAt:])
	if native.Uint64(page) != id || flags != branchPage && flags != leafPage {
		return fmt.Errorf("page %d is not part of a tree", id)
	}
	if flags == leafPage {
		return p.checkLeaf(page)
	}
	for i := 0; i < int(native.Uint16(page[countAt:])) && err == nil; i++ {
		element := page[headerBytes+i*elementBytes:]
		_ = element[uint64(native.Uint32(element))+uint64(native.Uint32(element[branchKeyLengthAt:])):]
		err = p.checkTree(native.Uint64(element[childAt:]))
	}
	return err
}

// checkLeaf takes a leaf with no spare capacity, so that slicing past its end panics.
func (p *pages) checkLeaf(leaf []byte) (err error) {
	for i := 0; i < int(native.Uint16(leaf[countAt:])) && err == nil; i++ {
		element := leaf[headerBytes+i*elementBytes:]
		start := uint64(native.Uint32(element[keyOffsetAt:])) + uint64(native.Uint32(element[keyLengthAt:]))
		end := start + uint64(native.Uint32(element[valueLengthAt:]))
		value := element[start:end:end]
		if native.Uint32(element)&bucketElement != 0 {
			err = p.checkBucket(value)
		}
	}
	return err
}

func (p *pages) checkBucket(bucket []byte) error {
	root, leaf := native.Uint64(bucket), bucket[bucketBytes:]
	if root != 0 {
		return p.checkTree(root)
	}
	if len(leaf) < headerBytes || native.Uint16(leaf[flagsAt:]) != leafPage {
		return errors.New("a small bucket cannot be read")
	}
	return p.checkLeaf(leaf)
}
