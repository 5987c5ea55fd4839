/* SPDX-License-Identifier: BSD-2-Clause */
/* Names, by address format, and the table of them. */
#include "group/directory.h"

#include <netdb.h>
#include <netinet/in.h>

static sa_family_t family_of(const struct coll_directory *directory, const void *name)
{
	sa_family_t family = AF_UNSPEC;

	if (directory->addr_format == FI_SOCKADDR || directory->addr_format == FI_SOCKADDR_IN ||
	    directory->addr_format == FI_SOCKADDR_IN6)
		memcpy(&family, (const char *) name + offsetof(struct sockaddr, sa_family),
		       sizeof(family));
	return family;
}

size_t coll_name_len(const struct coll_directory *directory, const void *name)
{
	if (directory->measure)
		return directory->measure(name);
	if (directory->addr_format == FI_ADDR_STR)
		return strlen(name) + 1;
	if (family_of(directory, name) == AF_INET)
		return sizeof(struct sockaddr_in);
	if (family_of(directory, name) == AF_INET6)
		return sizeof(struct sockaddr_in6);
	return directory->name_len;
}

/* Of a socket address only the port and the host count: the rest may differ between members. */
uint64_t coll_name_digest(const struct coll_directory *directory, const void *name)
{
	struct sockaddr_in6 ipv6;

	if (family_of(directory, name) == AF_INET)
		return coll_hash(name, offsetof(struct sockaddr_in, sin_zero), 0);
	if (family_of(directory, name) != AF_INET6)
		return coll_hash(name, coll_name_len(directory, name), 0);
	memcpy(&ipv6, name, sizeof(ipv6));
	return coll_hash(&ipv6.sin6_addr, sizeof(ipv6.sin6_addr), ipv6.sin6_port);
}

void coll_name_text(struct coll_text *text, const struct coll_directory *directory,
		    const void *name)
{
	char host[INET6_ADDRSTRLEN + 16], port[8];

	if (directory->addr_format == FI_ADDR_STR)
		coll_text_add(text, "%s", (const char *) name);
	else if (family_of(directory, name) != AF_UNSPEC &&
		 !getnameinfo(name, coll_name_len(directory, name), host, sizeof(host), port,
			      sizeof(port), NI_NUMERICHOST | NI_NUMERICSERV))
		coll_text_add(text, "%s:%s", host, port);
}

struct coll_contact *coll_directory_find(const struct coll_directory *directory, fi_addr_t addr)
{
	return COLL_HASH_FIND(directory->contacts, addr);
}

static void erase(struct coll_directory *directory, struct coll_contact *contact)
{
	if (contact->by_name.tbl)
		HASH_DELETE(by_name, directory->names, contact);
	if (contact->hh.tbl)
		HASH_DELETE(hh, directory->contacts, contact);
	free(contact);
	directory->departures++;
}

static struct coll_contact *create(struct coll_directory *directory, fi_addr_t addr,
				   const void *name)
{
	size_t len = coll_name_len(directory, name);
	struct coll_contact *contact = calloc(1, sizeof(*contact) + len);

	if (!contact)
		return NULL;
	contact->key = addr;
	contact->name = coll_name_digest(directory, name);
	memcpy(contact->address, name, len);
	HASH_ADD(hh, directory->contacts, key, sizeof(contact->key), contact);
	if (contact->hh.tbl)
		HASH_ADD(by_name, directory->names, name, sizeof(contact->name), contact);
	if (contact->by_name.tbl)
		return contact;
	erase(directory, contact);
	return NULL;
}

/* An address that is inserted again has its old name, but maybe a new process behind it. */
int coll_directory_add(struct coll_directory *directory, fi_addr_t addr, const void *name)
{
	struct coll_contact *contact =
		coll_directory_find(directory, addr) ?: create(directory, addr, name);

	if (!contact)
		return -FI_ENOMEM;
	contact->shm_id = 0;
	contact->seen = false;
	contact->insertions++;
	return 0;
}

void coll_directory_remove(struct coll_directory *directory, fi_addr_t addr)
{
	struct coll_contact *contact = coll_directory_find(directory, addr);

	if (contact && !--contact->insertions)
		erase(directory, contact);
}

struct coll_contact *coll_directory_find_name(const struct coll_directory *directory, uint64_t name)
{
	struct coll_contact *contact;

	HASH_FIND(by_name, directory->names, &name, sizeof(name), contact);
	return contact;
}

void coll_directory_meet(struct coll_directory *directory, uint64_t name, uint32_t incarnation)
{
	struct coll_contact *contact = coll_directory_find_name(directory, name);

	if (!contact)
		return;
	if (contact->incarnation != incarnation) {
		directory->departures += !!contact->incarnation;
		contact->shm_id = 0;
	}
	contact->incarnation = incarnation;
	contact->seen = true;
}

bool coll_directory_has_lost(const struct coll_directory *directory, uint64_t name,
			     uint32_t incarnation)
{
	const struct coll_contact *contact = coll_directory_find_name(directory, name);

	return !contact ||
	       (incarnation && contact->incarnation && contact->incarnation != incarnation);
}

void coll_directory_cleanup(struct coll_directory *directory)
{
	HASH_CLEAR(by_name, directory->names);
	COLL_HASH_FREE(directory->contacts);
}
