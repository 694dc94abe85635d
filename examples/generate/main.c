/* generate WEIGHTS VOCABULARY PROMPT [TOKENS]: continues a text with a language model, always by the
   likeliest token. The library takes one token in a run, and keeps its key-value cache itself. */
#include <stdio.h>
#include <stdlib.h>

#include "decoder.h"
#include "vocabulary.h"

enum { MOST_TOKENS = 8192, USUAL_TOKENS = 64, LAST_SPECIAL_TOKEN = 2 };

static int64_t likeliest(const float* logits, int count) {
  int best = 0;
  for (int token = 1; token < count; ++token) best = logits[token] > logits[best] ? token : best;
  return best;
}

/* Feeds tokens[0] to tokens[known - 1], and appends to them until there are `wanted` or the text ends. */
static hone_status generate(decoder_instance* model, vocabulary words, int64_t* tokens, int known,
                            int wanted) {
  static int64_t mask[MOST_TOKENS];
  float* logits = malloc((size_t)decoder_info()->outputs[0]->bytes);
  hone_status status = logits != NULL ? HONE_OK : HONE_NO_RESOURCES;
  for (int64_t place = 0; status == HONE_OK && place + 1 < wanted; ++place) {
    mask[place] = 1;
    /* Some exports name the mask's length, and some take the token's place as a third input. */
    if (decoder_info()->size_count > 0) status = decoder_set_size(model, "total_sequence_length", place + 1);
    const void* inputs[] = {&tokens[place], mask, &place};
    void* outputs[] = {logits};
    if (status == HONE_OK) status = decoder_run(model, inputs, outputs);
    if (status != HONE_OK || place + 1 < known) continue;

    const int64_t next = tokens[place + 1] = likeliest(logits, words.count);
    if (next <= LAST_SPECIAL_TOKEN) break;
    printf("%.*s", words.tokens[next][0], (const char*)words.tokens[next] + 1);
    fflush(stdout);
  }
  free(logits);
  return status;
}

int main(int count, char** arguments) {
  if (count < 4) {
    fputs("usage: generate WEIGHTS VOCABULARY PROMPT [TOKENS]\n", stderr);
    return 2;
  }
  static int64_t tokens[MOST_TOKENS];
  const vocabulary words = read_vocabulary(arguments[2]);
  const int known = encode(words, arguments[3], tokens, MOST_TOKENS);
  const long more = count > 4 ? strtol(arguments[4], NULL, 10) : USUAL_TOKENS;
  const int fits_model = words.count * (int64_t)sizeof(float) <= decoder_info()->outputs[0]->bytes;
  decoder_instance* model = NULL;
  hone_status status = HONE_BAD_ARGUMENT;
  if (fits_model && known > 0 && more >= 0 && more <= MOST_TOKENS - known)
    status = decoder_create_from(arguments[1], 0, NULL, 0, &model);
  if (status == HONE_OK) {
    fputs(arguments[3], stdout);
    status = generate(model, words, tokens, known, known + (int)more);
    puts("");
  }
  if (status != HONE_OK)
    fprintf(stderr, "generate: status %d: %s\n", status,
            decoder_fault(model) != NULL ? decoder_fault(model)
                                         : "check the files, and that the text fits the model's context");
  decoder_destroy(model);
  free_vocabulary(words);
  return status == HONE_OK ? 0 : 1;
}
