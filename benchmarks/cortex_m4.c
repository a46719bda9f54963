/* Runs an export called `model` on QEMU's mps2-an386, a Cortex-M4. It reads pictures of the
 * model's own size from the host's file `pictures`, and writes to `answers` the class, the flag and
 * the probabilities of each, and at the end the bytes of stack that a call has used. */
#include <string.h>

#include "model.h"

#define STACK_WORDS 2048
#define UNTOUCHED 0xdeadbeefu
enum { OPEN = 1, WRITE = 5, READ = 6, EXIT = 0x18 };

extern char __bss_start__, __bss_end__;
static uint8_t pixels[MODEL_HEIGHT * MODEL_WIDTH], scratch[MODEL_SCRATCH];

/* Arm's semihosting. */
static int ask_host(int what, const void *argument)
{
    register int result __asm__("r0") = what;
    register const void *given __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xab" : "+r"(result) : "r"(given) : "memory");
    return result;
}

static int ask_host_with(int what, uintptr_t a, uintptr_t b, uintptr_t c)
{
    const uintptr_t arguments[] = {a, b, c};
    return ask_host(what, arguments);
}

__attribute__((noinline)) static void run(void)
{
    const int pictures = ask_host_with(OPEN, (uintptr_t)"pictures", 1, 8);
    const int answers = ask_host_with(OPEN, (uintptr_t)"answers", 5, 7);
    static float answer[2 + MODEL_CLASSES];
    volatile uint32_t *top;
    int flag, words = STACK_WORDS;
    __asm__ volatile("mov %0, sp" : "=r"(top));
    for (int n = 1; n <= STACK_WORDS; n++) top[-n] = UNTOUCHED;
    while (!ask_host_with(READ, pictures, (uintptr_t)pixels, sizeof pixels)) {
        answer[0] = model_predict(pixels, MODEL_HEIGHT, MODEL_WIDTH, 1, scratch, answer + 2, &flag);
        answer[1] = flag;
        ask_host_with(WRITE, answers, (uintptr_t)answer, sizeof answer);
    }
    while (top[-words] == UNTOUCHED) words--;
    answer[0] = 4 * words;
    ask_host_with(WRITE, answers, (uintptr_t)answer, sizeof(float));
}

void reset(void)
{
    *(volatile uint32_t *)0xe000ed88 |= 0xfu << 20; /* Turns on the floating-point unit. */
    __asm__ volatile("dsb; isb");
    memset(&__bss_start__, 0, &__bss_end__ - &__bss_start__);
    run();
    ask_host(EXIT, (void *)0x20026);
}

__attribute__((section(".vectors"))) const void *const vectors[] = {
    (void *)0x20100000, (void *)reset};
