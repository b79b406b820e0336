// Every table of built-in operators. Internal.
#ifndef SCONCE_RUNTIME_OPS_TABLE_ALL_TABLES_H_
#define SCONCE_RUNTIME_OPS_TABLE_ALL_TABLES_H_

#include "sconce/runtime/ops/autograd/tables.h"
#include "sconce/runtime/ops/creation/tables.h"
#include "sconce/runtime/ops/image/tables.h"
#include "sconce/runtime/ops/indexing/tables.h"
#include "sconce/runtime/ops/language/tables.h"
#include "sconce/runtime/ops/layers/tables.h"
#include "sconce/runtime/ops/linalg/tables.h"
#include "sconce/runtime/ops/loss/tables.h"
#include "sconce/runtime/ops/matrix/tables.h"
#include "sconce/runtime/ops/normalization/tables.h"
#include "sconce/runtime/ops/pointwise/tables.h"
#include "sconce/runtime/ops/quantized/tables.h"
#include "sconce/runtime/ops/reduction/tables.h"
#include "sconce/runtime/ops/shape/tables.h"
#include "sconce/runtime/ops/sparse/tables.h"
#include "sconce/runtime/ops/spatial/tables.h"
#include "sconce/runtime/ops/spectral/tables.h"

// Overloads are tried in this order, and in each table's own. After a table come the primitives
// that it may launch beside copy, fill and elementwise, which a selective build links with it.
// clang-format off
#define SCONCE_OPERATOR_TABLES(TABLE) \
  TABLE(number_ops) \
  TABLE(math_ops) \
  TABLE(string_ops) \
  TABLE(container_ops) \
  TABLE(conversion_ops) \
  TABLE(property_ops) \
  TABLE(program_ops) \
  TABLE(arithmetic_ops) \
  TABLE(comparison_ops) \
  TABLE(selection_ops) \
  TABLE(elementary_ops) \
  TABLE(special_function_ops, kSequence, kReduce) \
  TABLE(complex_part_ops) \
  TABLE(activation_ops) \
  TABLE(random_activation_ops, kRandom) \
  TABLE(dropout_ops, kRandom) \
  TABLE(copy_ops) \
  TABLE(factory_ops) \
  TABLE(sequence_ops, kSequence) \
  TABLE(random_factory_ops, kRandom, kSort) \
  TABLE(distribution_ops, kRandom, kReduce, kScan, kSort, kSearch) \
  TABLE(view_ops) \
  TABLE(split_ops) \
  TABLE(join_ops, kSequence, kGather, kCompact) \
  TABLE(rearrange_ops, kSequence, kReduce, kGather) \
  TABLE(diagonal_ops, kSequence) \
  TABLE(image_layout_ops, kSequence, kGather, kScatter) \
  TABLE(advanced_indexing_ops, kSequence, kScan, kGather, kScatter, kCompact) \
  TABLE(gather_scatter_ops, kReduce, kGather, kScatter) \
  TABLE(segment_ops, kSequence, kScan, kGather, kScatter) \
  TABLE(total_ops, kReduce, kScan) \
  TABLE(statistic_ops, kReduce, kMatmul) \
  TABLE(quantile_ops, kSequence, kReduce, kSort, kSearch, kGather) \
  TABLE(norm_ops, kSequence, kReduce, kGather, kMatmul) \
  TABLE(distance_ops, kSequence, kReduce, kGather, kCompact, kMatmul) \
  TABLE(calculus_ops, kReduce, kScan) \
  TABLE(ordering_ops, kSort, kSearch, kGather) \
  TABLE(unique_ops, kSequence, kReduce, kScan, kSort, kGather, kScatter, kCompact) \
  TABLE(histogram_ops, kSequence, kReduce, kSearch, kScatter) \
  TABLE(norm_layer_ops, kReduce, kNormalize) \
  TABLE(softmax_ops, kReduce, kSoftmax) \
  TABLE(pointwise_loss_ops, kReduce) \
  TABLE(class_loss_ops, kReduce, kScan, kGather, kScatter, kSoftmax) \
  TABLE(sequence_loss_ops, kSequence, kReduce, kGather) \
  TABLE(product_ops, kReduce, kMatmul) \
  TABLE(chain_ops, kSequence, kGather, kMatmul) \
  TABLE(einsum_ops, kReduce, kMatmul) \
  TABLE(convolution_ops, kConvolution) \
  TABLE(prepacked_ops, kMatmul, kConvolution) \
  TABLE(recurrent_ops, kRandom, kMatmul, kRecurrent) \
  TABLE(packed_sequence_ops) \
  TABLE(attention_ops, kSequence, kRandom, kMatmul, kAttention, kSoftmax) \
  TABLE(transformer_ops, kSequence, kReduce, kGather, kScatter, kCompact, kMatmul, kAttention, kNormalize, kSoftmax) \
  TABLE(nested_tensor_ops, kSequence, kReduce, kGather) \
  TABLE(pooling_ops, kPool) \
  TABLE(indexed_pooling_ops, kSequence, kGather, kScatter, kPool) \
  TABLE(resizing_ops, kPool, kResample) \
  TABLE(warping_ops, kSequence, kMatmul, kGridSample) \
  TABLE(detection_ops) \
  TABLE(image_ops, kSequence, kGather) \
  TABLE(fourier_ops, kSequence, kFft) \
  TABLE(short_time_ops, kSequence, kReduce, kGather, kFft) \
  TABLE(filter_ops) \
  TABLE(linalg::solving_ops, kSequence, kGather, kMatmul) \
  TABLE(linalg::factoring_ops, kSequence, kGather, kMatmul) \
  TABLE(linalg::spectrum_ops, kSequence, kGather, kMatmul) \
  TABLE(linalg::conditioning_ops, kSequence, kReduce, kGather, kMatmul) \
  TABLE(linalg::vector_ops, kSequence, kScan, kGather) \
  TABLE(sparse::construction_ops, kSequence, kReduce, kScan, kSort, kSearch, kGather, kScatter, \
        kCompact) \
  TABLE(sparse::arithmetic_ops, kSequence, kReduce, kScan, kSort, kSearch, kGather, kScatter, \
        kCompact, kSoftmax) \
  TABLE(sparse::product_ops, kSequence, kReduce, kScan, kSort, kSearch, kGather, kScatter, \
        kCompact, kMatmul) \
  TABLE(quantize_ops, kSequence, kReduce, kGather) \
  TABLE(fake_quantize_ops, kReduce) \
  TABLE(quantized_arithmetic_ops, kSequence, kGather, kMatmul) \
  TABLE(quantized_activation_ops, kSequence, kRandom, kGather, kNormalize, kSoftmax) \
  TABLE(quantized_linear_ops, kSequence, kReduce, kGather, kMatmul, kQuantizedMatmul, \
        kQuantizedConvolution) \
  TABLE(quantized_block_sparse_ops, kSequence, kReduce, kGather, kMatmul, kQuantizedMatmul, \
        kQuantizedConvolution) \
  TABLE(quantized_convolution_ops, kSequence, kReduce, kGather, kQuantizedMatmul, \
        kQuantizedConvolution) \
  TABLE(quantized_recurrent_ops, kSequence, kRandom, kReduce, kGather, kMatmul, \
        kQuantizedMatmul, kQuantizedConvolution) \
  TABLE(quantized_embedding_ops, kSequence, kReduce, kScan, kGather, kScatter) \
  TABLE(autograd_ops)

// The same for the overrides.
#define SCONCE_SPARSE_PRIMITIVES \
  kSequence, kReduce, kScan, kSort, kSearch, kGather, kScatter, kCompact, kMatmul
#define SCONCE_QUANTIZED_PRIMITIVES \
  kSequence, kReduce, kGather
// clang-format on

#endif  // SCONCE_RUNTIME_OPS_TABLE_ALL_TABLES_H_
