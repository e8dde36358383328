/* Where runs listen, and who is at the other end of a link.
 *
 * A run has a Unix socket in the abstract namespace, which is no file and ends with its process.
 * It is called "walktop/PID/RANDOM", so that nobody can take the name beforehand, and is found in
 * /proc/net/unix. A name proves nothing: only the kernel's credentials count. All descriptors are
 * non-blocking and closed on exec. */
#ifndef LINK_ADDRESS_H
#define LINK_ADDRESS_H

#include <stdbool.h>
#include <sys/socket.h>

#include "base/problem.h"

/* Returns a listening socket, or a negative errno. */
int address_listen(void);

/* Who had the other end when the link was made. The user is -1 if it cannot be told. */
struct ucred address_peer(int fd);

/* Whether a socket bears that process's name. It connects to nothing. */
bool address_exists(pid_t pid);

/* Returns a link to that process, which is our user's unless we are root; or a negative errno, and
 * says why in `problem`. */
int address_connect(pid_t pid, struct problem *problem);

/* Leaves in `runs` those that address_connect would reach, up to `most`, and returns how many. */
unsigned address_list(struct ucred *runs, unsigned most);

#endif
