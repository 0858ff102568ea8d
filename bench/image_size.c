/* Prints the size in bytes of the AES image that is inside the provider. */
#include <stdio.h>

#include <virtine/runtime.h>

extern const struct virtine_image aes_image;

int main(void)
{
    return printf("%zu\n", aes_image.size) < 0;
}
