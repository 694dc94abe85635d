/* Text to tokens and back, by byte-pair encoding. */
#ifndef VOCABULARY_H
#define VOCABULARY_H

#include <stdint.h>

typedef struct vocabulary {
  unsigned char* file; /* For each token in order: a byte with its length, and then its bytes. */
  const unsigned char** tokens;
  int count;
} vocabulary;

/* Has no tokens if the file cannot be read. */
vocabulary read_vocabulary(const char* path);
void free_vocabulary(vocabulary words);

/* Gives how many tokens the text has, or -1 if they would be over `room` or a byte has none. */
int encode(vocabulary words, const char* text, int64_t* tokens, int room);

#endif
