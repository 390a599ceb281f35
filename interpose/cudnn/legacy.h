/* Describes the calls of cuDNN's legacy API, whose descriptors can be read back. */
#pragma once

#include "interpose/cudnn/shapes.h"

void describe_tensor(struct hooked *hooked, enum op op, enum direction direction, const char *mode,
                     cudnnTensorDescriptor_t x);
void describe_conv(struct hooked *hooked, enum direction direction, cudnnTensorDescriptor_t x,
                   cudnnFilterDescriptor_t w, cudnnConvolutionDescriptor_t conv,
                   cudnnTensorDescriptor_t y, const char *epilogue);
void describe_pool(struct hooked *hooked, enum direction direction,
                   cudnnPoolingDescriptor_t pooling, cudnnTensorDescriptor_t x);
void describe_activation(struct hooked *hooked, enum direction direction,
                         cudnnActivationDescriptor_t activation, cudnnTensorDescriptor_t x);
void describe_rnn(struct hooked *hooked, enum direction direction, cudnnRNNDescriptor_t rnn,
                  cudnnRNNDataDescriptor_t x);
