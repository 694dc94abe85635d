#include "vocabulary.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_FILE_BYTES = 8 << 20, MOST_TOKENS = 1 << 19, LONGEST_WORD = 255 };

vocabulary read_vocabulary(const char* path) {
  vocabulary words = {malloc(MOST_FILE_BYTES), malloc(MOST_TOKENS * sizeof *words.tokens), 0};
  FILE* file = fopen(path, "rb");
  if (file == NULL) return words;
  const size_t bytes =
      words.file != NULL && words.tokens != NULL ? fread(words.file, 1, MOST_FILE_BYTES, file) : 0;
  fclose(file);
  for (size_t place = 0; place < bytes && place + words.file[place] < bytes && words.count < MOST_TOKENS;
       place += 1 + words.file[place])
    words.tokens[words.count++] = words.file + place;
  return words;
}

void free_vocabulary(vocabulary words) {
  free(words.file);
  free((void*)words.tokens);
}

/* Or the count of all, if there is none. */
static int token_of(vocabulary words, const char* text, int length) {
  int token = 0;
  while (token < words.count &&
         (words.tokens[token][0] != length || memcmp(words.tokens[token] + 1, text, length) != 0))
    ++token;
  return token;
}

static int kind_of(char byte) {
  const unsigned char own = byte;
  return isalpha(own) || own > 127 ? 'a' : isdigit(own) ? '0' : isspace(own) ? ' ' : '.';
}

/* A word is one digit, or a run of one kind with the blank before it. */
static int word_length(const char* text) {
  int length = text[0] == ' ' && text[1] != 0 && kind_of(text[1]) != '0' ? 2 : 1;
  const int kind = kind_of(text[length - 1]);
  while (kind != '0' && text[length] != 0 && kind_of(text[length]) == kind && length < LONGEST_WORD) ++length;
  return length;
}

/* Tokens are numbered in the order in which they were learned, so the neighbours with the lowest number join
   first. Gives the number of pieces, and their starts followed by the word's end. */
static int split_word(vocabulary words, const char* word, int length, int* starts) {
  for (int k = 0; k <= length; ++k) starts[k] = k;
  for (int pieces = length;; --pieces) {
    int lowest = words.count;
    int joint = 0;
    for (int k = 1; k < pieces; ++k) {
      const int token = token_of(words, word + starts[k - 1], starts[k + 1] - starts[k - 1]);
      if (token < lowest) lowest = token, joint = k;
    }
    if (joint == 0) return pieces;
    for (int k = joint; k < pieces; ++k) starts[k] = starts[k + 1];
  }
}

int encode(vocabulary words, const char* text, int64_t* tokens, int room) {
  int count = 0;
  for (; *text != 0; text += word_length(text)) {
    int starts[LONGEST_WORD + 1] = {0};
    const int pieces = split_word(words, text, word_length(text), starts);
    for (int k = 0; k < pieces; ++k) {
      const int token = token_of(words, text + starts[k], starts[k + 1] - starts[k]);
      if (count == room || token == words.count) return -1;
      tokens[count++] = token;
    }
  }
  return count;
}
