# Defines the target `libtorch`, from conda's layout, the official archive's or the official wheel's.
# LibTorch's own CMake package would ask for the CUDA toolkit, though we compile nothing for a GPU.
foreach(prefix IN LISTS CMAKE_PREFIX_PATH)
  file(GLOB wheel ${prefix}/lib/python3.[0-9][0-9]/site-packages/torch)
  list(APPEND CMAKE_PREFIX_PATH ${wheel})
endforeach()

find_path(TORCH_HEADERS ATen/ATen.h REQUIRED)
find_library(TORCH_CPU torch_cpu REQUIRED)
cmake_path(GET TORCH_CPU PARENT_PATH TORCH_FOLDER)
find_library(TORCH_CORE c10 PATHS ${TORCH_FOLDER} NO_DEFAULT_PATH REQUIRED)
find_library(TORCH_CUDA torch_cuda PATHS ${TORCH_FOLDER} NO_DEFAULT_PATH)

add_library(libtorch INTERFACE)
target_include_directories(libtorch SYSTEM INTERFACE
  ${TORCH_HEADERS} ${TORCH_HEADERS}/torch/csrc/api/include)
target_link_libraries(libtorch INTERFACE ${TORCH_CPU} ${TORCH_CORE})
if(TORCH_CUDA)
  find_library(TORCH_CORE_CUDA c10_cuda PATHS ${TORCH_FOLDER} NO_DEFAULT_PATH REQUIRED)
  set(cuda_roots ${TORCH_FOLDER}/../../nvidia/cu13 /usr/local/cuda)
  find_path(CUDA_HEADERS cuda_runtime_api.h HINTS ${cuda_roots} PATH_SUFFIXES include REQUIRED)
  find_library(CUDA_RUNTIME NAMES libcudart.so.13 cudart HINTS ${cuda_roots}
    PATH_SUFFIXES lib lib64 REQUIRED)
  target_include_directories(libtorch SYSTEM INTERFACE ${CUDA_HEADERS})
  target_compile_definitions(libtorch INTERFACE HAVE_CUDA)
  target_link_libraries(libtorch INTERFACE ${TORCH_CUDA} ${TORCH_CORE_CUDA} ${CUDA_RUNTIME})
endif()
