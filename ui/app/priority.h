#ifndef APP_PRIORITY_H
#define APP_PRIORITY_H

/* Puts the calling thread ahead of the workers, if the process has the privilege and the user has
 * chosen no priority. Threads that it starts are scheduled as before. */
void priority_raise(void);

#endif
